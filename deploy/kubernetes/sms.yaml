apiVersion: apps/v1
kind: Deployment
metadata:
  name: maitred-sms
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: sms}
  template:
    metadata:
      labels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: sms}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      automountServiceAccountToken: false
      # A Service's variables would begin with MAITRED_ too.
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: sms}
      containers:
        - name: sms
          image: maitred
          # The provider is named here, so that settings which leave it out cannot make this a console that sends nothing.
          args: [sms, --provider, twilio]
          envFrom:
            - configMapRef: {name: maitred-settings}
            - secretRef: {name: maitred-sms, optional: true}
          ports:
            - {name: metrics, containerPort: 9464}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 2}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, timeoutSeconds: 5}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "2", memory: 256Mi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: maitred-sms
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: sms}
