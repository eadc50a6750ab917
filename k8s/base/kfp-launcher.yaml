# Replaces Kubeflow's own, so that the steps' reports and links go to MinIO.
apiVersion: v1
kind: ConfigMap
metadata:
  name: kfp-launcher
data:
  defaultPipelineRoot: s3://aerodet-pipelines/artifacts
  providers: |
    s3:
      default:
        endpoint: aerodet-minio.kubeflow.svc.cluster.local:9000
        region: us-east-1
        disableSSL: true
        credentials:
          fromEnv: false
          secretRef: {secretName: aerodet, accessKeyKey: AWS_ACCESS_KEY_ID, secretKeyKey: AWS_SECRET_ACCESS_KEY}
