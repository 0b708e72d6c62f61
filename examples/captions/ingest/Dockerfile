# From examples/captions: docker build -f ingest/Dockerfile -t joist-captions-ingest .
# JOIST is the image that the Dockerfile at the top of the repository makes.
ARG JOIST=joist
FROM $JOIST
ENTRYPOINT ["joist", "component", "ingest"]
