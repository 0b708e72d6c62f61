# From examples/captions: docker build -f preprocess/Dockerfile -t joist-captions-preprocess .
# JOIST is the image that the Dockerfile at the top of the repository makes.
ARG JOIST=joist
FROM $JOIST
ENTRYPOINT ["joist", "component", "preprocess"]
