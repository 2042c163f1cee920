# The services exit, and are restarted, until this has made the topics.
apiVersion: batch/v1
kind: Job
metadata:
  name: maitred-setup
spec:
  # A Job cannot be changed, so it goes, and the next apply runs it again.
  ttlSecondsAfterFinished: 60
  template:
    metadata:
      labels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: setup}
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      # A Service's variables would begin with MAITRED_ too.
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: setup
          image: maitred
          args: [setup]
          envFrom:
            - configMapRef: {name: maitred-settings}
            - secretRef: {name: maitred-setup, optional: true}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {cpu: "2", memory: 128Mi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
