# gcsfuse: the peer of `joist mount`, in its benchmark and in the tests of what each reads of the other.
name: joist-gcsfuse
channels: [conda-forge, nodefaults]
dependencies:
  - go-nocgo=1.26.3
