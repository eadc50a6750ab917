# One worker pod of a RayJob. docs/cluster.md lists the keys.
cores: 4
memory: 8Gi
most_pods: 4
