#!/usr/bin/env bash
# The check that needs Docker: builds the image, installs on a new kind cluster, and takes a run to a champion.
# It needs docker, kind, kubectl and aerodet on PATH, about 12 cores and 24 GB.
set -euo pipefail
cd "$(dirname "$0")/.."
image=aerodet:kind scratch=$(mktemp -d)
export KUBECONFIG=$scratch/kubeconfig AERODET_HOME=$scratch/home

docker build --file k8s/Dockerfile --build-arg TORCH=cpu --tag "$image" .
kind create cluster --name aerodet-check
trap 'jobs -p | xargs -r kill; kind delete cluster --name aerodet-check; rm -rf "$scratch"' EXIT
kind load docker-image "$image" --name aerodet-check
k8s/install.sh cpu "$image"

kubectl --namespace kubeflow patch configmap aerodet \
  --patch '{"data": {"AERODET_CLUSTER": "{cores: 1, memory: 3Gi, head_memory: 3Gi}"}}'
source k8s/connect.sh
aerodet upload --image "$image" --host "$AERODET_HOST"
aerodet run --data demo --detectors scout-n --epochs 3 --workers 2 --host "$AERODET_HOST"
aerodet eval --data demo --model demo@champion
kubectl --namespace kubeflow wait --for delete --timeout 2m rayjob --all
echo "The check has passed."
