# The image that pipelines/train.yaml names. Build it from the repository's root:
#   docker build --file k8s/Dockerfile --tag aerodet:0.1.0 .
FROM python:3.11-slim

COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY models /source/models
COPY pipelines /source/pipelines
COPY src /source/src
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source && useradd --create-home --uid 1000 aerodet

USER 1000
WORKDIR /home/aerodet
