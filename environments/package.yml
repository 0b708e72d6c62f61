# What `./dev package` runs, and the shells whose completions the package holds.
name: joist-package
channels: [conda-forge, nodefaults]
dependencies:
  - rattler-build=0.63.0
  - zsh=5.9
  - fish=4.6.0
