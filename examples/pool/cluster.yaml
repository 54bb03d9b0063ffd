# Three machines for `fanfold pool simulate`. The output of `kubectl get nodes -o yaml` works as well.
apiVersion: v1
kind: List
items:
  - &cpu-node
    apiVersion: v1
    kind: Node
    metadata: {name: cpu-1}
    status:
      allocatable: {cpu: 16, memory: 64Gi}
  - <<: *cpu-node
    metadata: {name: cpu-2}
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-1
      labels: {accelerator: a100}
    status:
      allocatable: {cpu: 16, memory: 128Gi, nvidia.com/gpu: 4}
