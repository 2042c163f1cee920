apiVersion: apps/v1
kind: Deployment
metadata:
  name: maitred-gateway
spec:
  replicas: 2
  # A new gateway reads all state before it is ready, so an old one goes only then.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: gateway}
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
            matchLabels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: gateway}
      containers:
        - name: gateway
          image: maitred
          args: [gateway, --listen, "0.0.0.0:8080", --keys, /etc/maitred/keys.toml]
          envFrom:
            - configMapRef: {name: maitred-settings}
            # For reports, give this Secret MAITRED_HISTORY, with a URL of the history worker's database.
            - secretRef: {name: maitred-gateway, optional: true}
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9464}
          # A gateway that has lost the broker is unready, so requests go to the others. It stays healthy, since it
          # catches up by itself and a restart would only have it read the topics again.
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 2}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, timeoutSeconds: 5}
          resources:
            requests: {cpu: 250m, memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            # With a subPath, changes to the Secret would not reach a running gateway.
            - {name: keys, mountPath: /etc/maitred, readOnly: true}
            # For chains' webhooks, make this Secret and set MAITRED_SOURCES to /etc/maitred-sources/sources.toml.
            - {name: sources, mountPath: /etc/maitred-sources, readOnly: true}
      volumes:
        - {name: sources, secret: {secretName: maitred-sources, optional: true}}
        - {name: keys, secret: {secretName: maitred-keys}}
---
apiVersion: v1
kind: Service
metadata:
  name: maitred-gateway
spec:
  selector: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: gateway}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: maitred-gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: gateway}
