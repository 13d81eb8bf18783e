FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv==0.14.0
ENV UV_PROJECT_ENVIRONMENT=/opt/relief UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy
WORKDIR /src
# Dependencies come first, so that a change of code does not install them again.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-default-groups --no-install-project
COPY README.md LICENSE ./
COPY relief_core relief_core
COPY worker worker
COPY service service
RUN uv sync --frozen --no-default-groups --no-editable

FROM python:3.11-slim
RUN useradd --create-home --uid 10001 relief \
    && install --directory --owner relief --group relief --mode 700 /data
COPY --from=build /opt/relief /opt/relief
# Kernels are compiled for the processor that runs them: at the first start, and into the volume.
ENV PATH=/opt/relief/bin:$PATH \
    RELIEF_DATA_DIR=/data \
    RELIEF_HOST=0.0.0.0 \
    NUMBA_CACHE_DIR=/data/kernels
USER relief
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["relief"]
CMD ["serve"]
