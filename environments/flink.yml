# A Flink distribution, and Beam's job server for Flink, which flink.sh adds.
name: joist-flink
channels: [conda-forge, nodefaults]
dependencies:
  - openjdk=17.0.18
  - maven=3.9.16
  - python=3.12.15
  - pip
  - pip:
      - apache-flink-libraries==1.20.3
