# The image of the pipelines' steps, of Ray's pods and of the MLflow server. Build it from the repository's root:
#   docker build --file k8s/Dockerfile --tag REF .                          for GPUs
#   docker build --file k8s/Dockerfile --tag REF --build-arg TORCH=cpu .    without CUDA's libraries
FROM python:3.14.8-slim-trixie

ARG TORCH=cu130

# The compiler is for train.compile.
RUN apt-get update && apt-get install --yes --no-install-recommends g++ && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY models /source/models
COPY pipelines /source/pipelines
COPY tune_spaces /source/tune_spaces
COPY src /source/src
RUN pip install --no-cache-dir uv \
    && uv pip install --system --no-cache --compile-bytecode --torch-backend "$TORCH" \
        --constraint /source/constraints.txt "/source[server]" \
    && useradd --create-home --uid 1000 aerodet

USER 1000
WORKDIR /home/aerodet
# Without this file, a starting Ray asks three clouds' metadata services where it runs.
RUN echo '{}' > ray_bootstrap_config.yaml
