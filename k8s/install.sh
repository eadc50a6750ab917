#!/usr/bin/env bash
# Installs or upgrades Kubeflow Pipelines, KubeRay and aerodet's servers on kubectl's current cluster.
#   install.sh cpu|gpu IMAGE
set -euo pipefail
usage="usage: install.sh cpu|gpu IMAGE"
overlay=${1:?$usage} image=${2:?$usage}
cd "$(dirname "$0")"
if [ ! -d "overlays/$overlay" ] || [ "$overlay" = existing ]; then echo "$usage" >&2 && exit 2; fi

kubeflow=github.com/kubeflow/pipelines/manifests/kustomize kubeflow_version=2.17.0
kuberay=github.com/ray-project/kuberay/ray-operator/config/default kuberay_version=v1.7.0

# On the server's side, because RayJob's definition is too large for the client's annotation.
apply() { kubectl apply --server-side --force-conflicts "$@"; }

apply --kustomize "$kubeflow/cluster-scoped-resources?ref=$kubeflow_version"
kubectl wait --for condition=established --timeout 60s crd/applications.app.k8s.io
apply --kustomize "$kubeflow/env/platform-agnostic?ref=$kubeflow_version"
kubectl create namespace ray-system --dry-run=client --output yaml | apply --filename -
apply --namespace ray-system --kustomize "$kuberay?ref=$kuberay_version"

./make-secrets.sh kubeflow
kubectl kustomize "overlays/$overlay" | sed "s|image: aerodet:.*|image: $image|" | apply --filename -
for namespace in ray-system kubeflow; do
  kubectl --namespace "$namespace" wait --for condition=available --timeout 20m deployment --all
done
