apiVersion: v1
kind: Service
metadata:
  name: aerodet-mlflow
spec:
  selector: {app.kubernetes.io/name: aerodet-mlflow}
  ports: [{name: http, port: 5000}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: aerodet-mlflow
spec:
  selector: {matchLabels: {app.kubernetes.io/name: aerodet-mlflow}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: aerodet-mlflow}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      initContainers:
        - name: buckets
          image: aerodet
          command: [python, -m, aerodet.platform.storage, s3://aerodet, s3://aerodet-mlflow, s3://aerodet-pipelines]
          env:
            - {name: AWS_ENDPOINT_URL, value: "http://aerodet-minio:9000"}
            - {name: AWS_ACCESS_KEY_ID, valueFrom: {secretKeyRef: {name: aerodet, key: AWS_ACCESS_KEY_ID}}}
            - {name: AWS_SECRET_ACCESS_KEY, valueFrom: {secretKeyRef: {name: aerodet, key: AWS_SECRET_ACCESS_KEY}}}
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 512Mi}}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      containers:
        - name: mlflow
          image: aerodet
          command: [mlflow, server]
          args:
            - --host=0.0.0.0
            - --port=5000
            - --workers=1
            - --app-name=basic-auth
            - --backend-store-uri=postgresql+psycopg2://mlflow@aerodet-postgres:5432/mlflow
            - --artifacts-destination=s3://aerodet-mlflow
            - --allowed-hosts=aerodet-mlflow:5000,aerodet-mlflow.kubeflow.svc.cluster.local:5000,localhost:*,127.0.0.1:*
          env:
            - {name: PGPASSWORD, valueFrom: {secretKeyRef: {name: aerodet-servers, key: POSTGRES_PASSWORD}}}
            - {name: MLFLOW_FLASK_SERVER_SECRET_KEY, valueFrom: {secretKeyRef: {name: aerodet-servers, key: COOKIE_KEY}}}
            - {name: MLFLOW_AUTH_CONFIG_PATH, value: /volume/basic_auth.ini}
            - {name: MLFLOW_AUTH_ADMIN_USERNAME, valueFrom: {secretKeyRef: {name: aerodet, key: MLFLOW_TRACKING_USERNAME}}}
            - {name: MLFLOW_AUTH_ADMIN_PASSWORD, valueFrom: {secretKeyRef: {name: aerodet, key: MLFLOW_TRACKING_PASSWORD}}}
            - {name: AWS_ENDPOINT_URL, value: "http://aerodet-minio:9000"}
            - {name: AWS_ACCESS_KEY_ID, valueFrom: {secretKeyRef: {name: aerodet, key: AWS_ACCESS_KEY_ID}}}
            - {name: AWS_SECRET_ACCESS_KEY, valueFrom: {secretKeyRef: {name: aerodet, key: AWS_SECRET_ACCESS_KEY}}}
            - {name: AWS_EC2_METADATA_DISABLED, value: "true"}
            - {name: MLFLOW_DISABLE_TELEMETRY, value: "true"}
            - {name: MLFLOW_MODEL_CATALOG_URI, value: ""}
            - {name: MLFLOW_SERVER_ENABLE_JOB_EXECUTION, value: "false"}
          ports: [{containerPort: 5000}]
          startupProbe: {httpGet: {path: /health, port: 5000}, failureThreshold: 30}
          readinessProbe: {httpGet: {path: /health, port: 5000}, timeoutSeconds: 10}
          livenessProbe: {httpGet: {path: /health, port: 5000}, timeoutSeconds: 20, periodSeconds: 30}
          resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 3Gi}}
          volumeMounts: [{name: volume, mountPath: /volume}]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes: [{name: volume, configMap: {name: aerodet-mlflow}}]
