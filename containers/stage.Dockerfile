# The package and its commands: a thin last layer, the same in every image. Nextflow needs there to be no ENTRYPOINT.
ARG PARENT
FROM ${PARENT}
COPY root /
