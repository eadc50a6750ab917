# Ray's pods hear from each other, and from KubeRay's operator in whatever namespace it runs.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: aerodet-ray
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: aerodet-ray}}
  ingress:
    - from: [{podSelector: {matchLabels: {app.kubernetes.io/name: aerodet-ray}}}]
    - from:
        - namespaceSelector: {}
          podSelector: {matchLabels: {app.kubernetes.io/component: kuberay-operator}}
      ports: [{port: 8265}]
