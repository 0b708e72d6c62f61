# A stand-in for Cloud Storage: fake-gcs-server, and Go to build the proxy in tests/emulator.
name: joist-emulator
channels: [conda-forge, nodefaults]
dependencies:
  - go-nocgo=1.26.3
