# Data sets. `aerodet upload --data-claim aerodet-data` mounts this at /data.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: aerodet-data
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 200Gi}}
