# The image for Joist's workers on Dataflow, and on Flink or Spark with --environment_type DOCKER.
#
#   docker buildx build --platform linux/amd64,linux/arm64 --tag IMAGE --push .

FROM debian:12-slim AS build
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl git
COPY . /source
RUN /source/dev install /opt/joist

FROM debian:12-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists
COPY --from=build /opt/joist /opt/joist
# A staged program was linked on its user's machine, and finds the same libraries here.
ENV PATH=/opt/joist/bin:$PATH LD_LIBRARY_PATH=/opt/joist/lib
# Given the flags of Beam's boot contract, joist runs as a worker.
RUN mkdir -p /opt/apache/beam && ln -s /opt/joist/bin/joist /opt/apache/beam/boot
ENTRYPOINT ["/opt/apache/beam/boot"]
