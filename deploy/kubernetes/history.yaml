apiVersion: apps/v1
kind: Deployment
metadata:
  name: maitred-history
spec:
  # A database takes one worker at a time, so the old one stops before the new one starts.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: history}
  template:
    metadata:
      labels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: history}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      automountServiceAccountToken: false
      # A Service's variables would begin with MAITRED_ too.
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: history
          image: maitred
          args: [history]
          envFrom:
            - configMapRef: {name: maitred-settings}
            # This Secret must have MAITRED_HISTORY, the URL of a PostgreSQL database.
            - secretRef: {name: maitred-history}
          ports:
            - {name: metrics, containerPort: 9464}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 2}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, timeoutSeconds: 5}
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {cpu: "2", memory: 512Mi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: maitred-history
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: history}
