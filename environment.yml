# Everything that building Joist needs. `./dev` installs it.
name: joist
channels: [conda-forge, nodefaults]
dependencies:
  # Build
  - gxx=15.3.0
  - cmake=4.4.4
  - ninja=1.13.2
  - mold=2.40.4
  - ccache=4.14
  - pkg-config=0.29.2
  # Basics
  - libabseil=20260107.1
  - libsqlite=3.54.1
  # Beam's protocols
  - libgrpc=1.78.1
  - libprotobuf=6.33.5
  # Cloud Storage and mounts
  - libgoogle-cloud-devel=3.3.0
  - libgoogle-cloud-storage-devel=3.3.0
  - libfuse3=3.18.2
  # HTTP
  - libcurl=8.23.0
  - c-ares=1.34.8
  - openssl=3.6.5
  # Images
  - libjpeg-turbo=3.2.0
  - libpng=1.6.59
  - libwebp-base=1.6.0
  - libavif=1.4.1
  - giflib=6.1.3
  - libtiff=4.7.2
  - lcms2=2.19.1
  - libhwy=1.4.0
  # Records
  - simdjson=4.6.11
  - libarrow=23.0.1=*cpu
  - libparquet=23.0.1=*cpu
  - libarchive=3.8.9
  - libdeflate=1.25
  - zlib=1.3.2
  - zstd=1.5.7
  - snappy=1.2.2
  - xxhash=0.8.3
  # Text and inference
  - icu=78.3
  - re2=2025.11.05
  - onnxruntime-cpp=1.24.2=*cpu*
  # Interface
  - cli11=2.7.2
  - yaml-cpp=0.8.0
  - nlohmann_json=3.12.0
  - inja=3.5.0
  # Tests
  - gtest=1.17.0
  - gmock=1.17.0
  - rapidcheck=2023.4.13
  # The build reads Beam's protocol descriptors out of its Python package, which it never imports.
  - python=3.12.15
  - pip
  - pip:
      - apache-beam==2.79.0
