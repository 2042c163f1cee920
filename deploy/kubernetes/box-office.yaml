apiVersion: v1
kind: Service
metadata:
  name: maitred-box-office
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: box-office}
  ports:
    - {name: metrics, port: 9464}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: maitred-box-office
spec:
  serviceName: maitred-box-office
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: box-office}
  template:
    metadata:
      labels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: box-office}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      automountServiceAccountToken: false
      # A Service's variables would begin with MAITRED_ too.
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: box-office
          image: maitred
          args: [process, cinemas]
          envFrom:
            - configMapRef: {name: maitred-settings}
            - secretRef: {name: maitred-secrets, optional: true}
          env:
            - {name: MAITRED_WORKER_ID, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: MAITRED_STATE_DIR, value: /var/lib/maitred}
          volumeMounts:
            - {name: state, mountPath: /var/lib/maitred}
          ports:
            - {name: metrics, containerPort: 9464}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 2}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, timeoutSeconds: 5}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: "2", memory: 1Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
