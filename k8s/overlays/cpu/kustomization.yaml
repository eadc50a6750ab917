apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kubeflow

resources: [../../base]

configMapGenerator:
  - name: aerodet
    behavior: merge
    files: [AERODET_CLUSTER=cluster.yaml]
