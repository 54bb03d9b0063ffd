# For `fanfold pool submit`: two ranks that start together.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: hello}
spec:
  tasks:
    - name: worker
      replicas: 2
      template:
        spec:
          containers:
            - name: main
              command: [sh, -c, 'echo "$GREETING from rank $FANFOLD_RANK of $FANFOLD_RANKS"']
              env:
                - {name: GREETING, value: hello}
              resources:
                requests: {cpu: 500m, memory: 64Mi}
