# One list of libraries on top of its parent's. Bytecode is made here, because a read-only image cannot cache it.
ARG PARENT
FROM ${PARENT}
COPY requirements.txt constraints.txt /opt/pins/
RUN /opt/venv/bin/pip install --no-cache-dir --no-compile --disable-pip-version-check --only-binary :all: \
        --requirement /opt/pins/requirements.txt --constraint /opt/pins/constraints.txt \
    && cd /opt/venv/lib/python3*/site-packages \
    && rm -rf pyarrow/include pyarrow/*flight* tensorflow/include \
    && find . -type d -name tests -not -path './numpy/*' -prune -exec rm -rf {} + \
    && /opt/venv/bin/python -m compileall -q . \
    && if [ -d nvidia ]; then find "$PWD/nvidia" -type d -name lib > /etc/ld.so.conf.d/nvidia.conf && ldconfig; fi
