# A rigid gang: all four ranks or none.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: train
  annotations: {fanfold/arrival: "0", fanfold/duration: "3600"}
spec:
  tasks:
    - name: worker
      replicas: 4
      template:
        spec:
          nodeSelector: {accelerator: a100}
          containers:
            - name: main
              resources:
                requests: {cpu: 4, memory: 16Gi, nvidia.com/gpu: 1}
---
# An elastic job: it carries on with as few as two runners.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: ensemble
  annotations: {fanfold/arrival: "10", fanfold/duration: "1800"}
spec:
  minAvailable: 2
  tasks:
    - name: worker
      replicas: 8
      template:
        spec:
          containers:
            - name: main
              resources:
                requests: {cpu: 2, memory: 4Gi}
---
# Another rigid gang, whose tasks take 30 seconds to stop.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: refit
  annotations: {fanfold/arrival: "20", fanfold/duration: "2400"}
spec:
  tasks:
    - name: worker
      replicas: 2
      template:
        spec:
          terminationGracePeriodSeconds: 30
          containers:
            - name: main
              resources:
                requests: {cpu: 8, memory: 16Gi}
---
# The ensemble's surplus makes room enough for this one.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: hotfix
  annotations: {fanfold/arrival: "300", fanfold/duration: "120"}
spec:
  priorityClassName: urgent
  tasks:
    - name: worker
      replicas: 2
      template:
        spec:
          containers:
            - name: main
              resources:
                requests: {cpu: 4, memory: 8Gi}
---
# This one needs a whole gang to stop.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: forecast
  annotations: {fanfold/arrival: "900", fanfold/duration: "300"}
spec:
  priorityClassName: urgent
  tasks:
    - name: worker
      replicas: 3
      template:
        spec:
          containers:
            - name: main
              resources:
                requests: {cpu: 8, memory: 16Gi}
