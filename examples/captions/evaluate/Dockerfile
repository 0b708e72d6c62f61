# From examples/captions: docker build -f evaluate/Dockerfile -t joist-captions-evaluate .
# JOIST is the image that the Dockerfile at the top of the repository makes.
ARG JOIST=joist
FROM $JOIST
WORKDIR /captions
COPY evaluate/pipeline.yaml evaluate/
ENTRYPOINT ["joist", "run", "evaluate/pipeline.yaml"]
