# Ray's pods get this account, which may do nothing, and not even its token.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: aerodet-ray
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: aerodet-launcher
rules:
  - {apiGroups: [ray.io], resources: [rayjobs], verbs: [create, get, patch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: aerodet-launcher
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: aerodet-launcher}
subjects: [{kind: ServiceAccount, name: pipeline-runner}] # Kubeflow's, in this namespace
