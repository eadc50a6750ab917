apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: aerodet-postgres
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: aerodet-postgres}}
  ingress:
    - from: [{podSelector: {matchLabels: {app.kubernetes.io/name: aerodet-mlflow}}}]
      ports: [{port: 5432}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: aerodet-mlflow
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: aerodet-mlflow}}
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{key: app.kubernetes.io/name, operator: In, values: [aerodet-step, aerodet-ray]}]
      ports: [{port: 5000}]
---
# Every pipeline's pods and Kubeflow's UI use the artifact store, so the whole namespace may.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: aerodet-minio
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: aerodet-minio}}
  ingress:
    - from: [{podSelector: {}}]
      ports: [{port: 9000}]
