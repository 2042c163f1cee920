apiVersion: apps/v1
kind: Deployment
metadata:
  name: maitred-payments
spec:
  replicas: 2
  # A third worker during a rollout would take them over Stripe's limit.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: payments}
  template:
    metadata:
      labels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: payments}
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
            matchLabels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: payments}
      containers:
        - name: payments
          image: maitred
          # Stripe allows 25 calls a second to an endpoint, and the gateways make some, so keep rate times replicas at 20.
          args: [payments, --payment-provider, stripe, --stripe-rate, "10"]
          envFrom:
            - configMapRef: {name: maitred-settings}
            - secretRef: {name: maitred-payments, optional: true}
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
  name: maitred-payments
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: payments}
