# Add a copy of this file to your overlay if a chain sends documents on a topic of its own. The Secret maitred-sources has
# sources.toml and the mappings that it names.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: maitred-connect
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: connect}
  template:
    metadata:
      labels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: connect}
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
            matchLabels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: connect}
      containers:
        - name: connect
          image: maitred
          args: [connect, --sources, /etc/maitred-sources/sources.toml]
          envFrom:
            - configMapRef: {name: maitred-settings}
            - secretRef: {name: maitred-connect, optional: true}
          ports:
            - {name: metrics, containerPort: 9464}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 2}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, timeoutSeconds: 5}
          # The mapping of each source may take up to 256 MiB before it is stopped.
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {cpu: "2", memory: 1Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: sources, mountPath: /etc/maitred-sources, readOnly: true}
      volumes:
        - {name: sources, secret: {secretName: maitred-sources}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: maitred-connect
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: connect}
