apiVersion: v1
kind: Service
metadata:
  name: aerodet-minio
spec:
  selector: {app.kubernetes.io/name: aerodet-minio}
  ports: [{name: http, port: 9000}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: aerodet-minio
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 200Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: aerodet-minio
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app.kubernetes.io/name: aerodet-minio}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: aerodet-minio}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: minio
          image: minio
          args: [server, /volume/data, --address, ":9000", --certs-dir, /volume/certs]
          env:
            - {name: MINIO_ROOT_USER, valueFrom: {secretKeyRef: {name: aerodet, key: AWS_ACCESS_KEY_ID}}}
            - {name: MINIO_ROOT_PASSWORD, valueFrom: {secretKeyRef: {name: aerodet, key: AWS_SECRET_ACCESS_KEY}}}
            - {name: MINIO_UPDATE, value: "off"}
            - {name: MINIO_CALLHOME_ENABLE, value: "off"}
            - {name: MINIO_BROWSER, value: "off"}
          ports: [{containerPort: 9000}]
          readinessProbe: {httpGet: {path: /minio/health/cluster, port: 9000}}
          livenessProbe: {httpGet: {path: /minio/health/live, port: 9000}, initialDelaySeconds: 30, timeoutSeconds: 10}
          resources: {requests: {cpu: 250m, memory: 1Gi}, limits: {memory: 4Gi}}
          volumeMounts: [{name: volume, mountPath: /volume}]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes: [{name: volume, persistentVolumeClaim: {claimName: aerodet-minio}}]
