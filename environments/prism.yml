# Beam's Prism runner, which prism.sh builds.
name: joist-prism
channels: [conda-forge, nodefaults]
dependencies:
  - go-nocgo=1.26.3
