# From examples/captions: docker build -f validate/Dockerfile -t joist-captions-validate .
# JOIST is the image that the Dockerfile at the top of the repository makes.
ARG JOIST=joist
FROM $JOIST
WORKDIR /captions
COPY validate/pipeline.yaml validate/
ENTRYPOINT ["joist", "run", "validate/pipeline.yaml"]
