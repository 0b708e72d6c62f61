name: joist-lint
channels: [conda-forge, nodefaults]
dependencies:
  - clang-tools=22.1.0
  - clang=22.1.5  # holds the compiler headers that clang-tidy needs
  - python=3.11.17
  - mypy=2.3.0
  - ruff=0.16.9
  - shellcheck=0.11.0
