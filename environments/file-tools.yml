# Programs that know nothing of buckets, which tests/interop/mount_programs runs on a mount.
name: joist-file-tools
channels: [conda-forge, nodefaults]
dependencies:
  - fio=3.41
  - git=2.56.0
  - rsync=3.4.4
  - tar=1.35
  - python=3.12.15
  - pip
  - pip:
      - numpy==2.5.4
      - opencv-python-headless==5.0.0.93
