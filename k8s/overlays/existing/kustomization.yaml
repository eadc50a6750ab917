# For a team that has multi-user Kubeflow, KubeRay, MinIO and MLflow. Put in your profile and your servers' addresses.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: my-profile

resources: [../../base/runner, data.yaml]

configMapGenerator:
  - name: aerodet
    behavior: merge
    files: [AERODET_CLUSTER=cluster.yaml]
    literals:
      - AERODET_STORE=s3://aerodet
      - AWS_ENDPOINT_URL=https://minio.example.com
      - MLFLOW_TRACKING_URI=https://mlflow.example.com
      - AERODET_MLFLOW_LINK=https://mlflow.example.com

patches:
  - target: {kind: RoleBinding, name: aerodet-launcher}
    patch: |
      - {op: replace, path: /subjects/0/name, value: default-editor}
