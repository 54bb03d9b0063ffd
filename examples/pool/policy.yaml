# Queues and priorities, for `fanfold pool serve --config` and for `fanfold pool simulate`.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: routine}
value: 10
globalDefault: true
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: urgent}
value: 100
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: default}
spec: {weight: 3}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: research}
spec:
  weight: 1
  capability: {cpu: 16}
