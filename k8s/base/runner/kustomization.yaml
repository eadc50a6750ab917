# What the pipelines' pods need in their namespace, wherever the servers are.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [roles.yaml, network-policy.yaml]

configMapGenerator:
  - name: aerodet
    options: {disableNameSuffixHash: true} # the compiled pipelines name it
    literals:
      - AERODET_LAUNCHER=rayjob
      - AERODET_CLUSTER=
      - AERODET_RAY_URL=
      - AERODET_STORE=s3://aerodet
      - AWS_ENDPOINT_URL=http://aerodet-minio:9000
      - MLFLOW_TRACKING_URI=http://aerodet-mlflow:5000
      - AERODET_MLFLOW_LINK=http://localhost:5000
