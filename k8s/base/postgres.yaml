apiVersion: v1
kind: Service
metadata:
  name: aerodet-postgres
spec:
  selector: {app.kubernetes.io/name: aerodet-postgres}
  ports: [{name: postgres, port: 5432}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: aerodet-postgres
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 20Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: aerodet-postgres
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app.kubernetes.io/name: aerodet-postgres}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: aerodet-postgres}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 70
        fsGroup: 70
        fsGroupChangePolicy: OnRootMismatch # PostgreSQL refuses files that its group can write
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: postgres
          image: postgres
          env:
            - {name: POSTGRES_USER, value: mlflow}
            - {name: POSTGRES_PASSWORD, valueFrom: {secretKeyRef: {name: aerodet-servers, key: POSTGRES_PASSWORD}}}
            - {name: PGDATA, value: /volume/data}
          ports: [{containerPort: 5432}]
          readinessProbe: {exec: {command: [pg_isready, --host, 127.0.0.1, --username, mlflow]}}
          livenessProbe: {tcpSocket: {port: 5432}, initialDelaySeconds: 60}
          resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 2Gi}}
          volumeMounts: [{name: volume, mountPath: /volume}]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes: [{name: volume, persistentVolumeClaim: {claimName: aerodet-postgres}}]
