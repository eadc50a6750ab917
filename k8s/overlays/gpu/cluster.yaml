# One worker pod of a RayJob. docs/cluster.md lists the keys.
gpus: 1
cores: 8
memory: 32Gi
shared_memory: 8Gi
most_pods: 4
node_selector: {}
tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
