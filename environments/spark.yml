# Spark, and Beam's job server for it, which spark.sh adds.
name: joist-spark
channels: [conda-forge, nodefaults]
dependencies:
  - openjdk=17.0.18
  - maven=3.9.16
