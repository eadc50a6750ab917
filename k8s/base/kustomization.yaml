# The servers, and what runs need, beside a standalone Kubeflow Pipelines. make-secrets.sh makes the Secrets.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kubeflow

resources:
  - runner
  - minio.yaml
  - postgres.yaml
  - mlflow.yaml
  - kfp-launcher.yaml
  - network-policies.yaml

configMapGenerator:
  - name: aerodet-mlflow
    files: [basic_auth.ini]

images:
  # MinIO's makers no longer publish images. This maintained fork has the same command, variables and disk format.
  - {name: minio, newName: pgsty/silo, newTag: RELEASE.2026-08-06T00-00-00Z}
  - {name: postgres, newTag: 17.6-alpine}
  - {name: aerodet, newTag: 0.1.0}
