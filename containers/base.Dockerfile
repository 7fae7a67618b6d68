# Python, an empty environment, and the `ps` that Nextflow needs.
ARG PARENT=docker.io/library/debian:bookworm-slim
FROM ${PARENT}
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates procps python3 python3-venv \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
    && python3 -m venv /opt/venv \
    && echo /opt/stainwise > "$(/opt/venv/bin/python -c 'import site; print(site.getsitepackages()[0])')/stainwise.pth"
