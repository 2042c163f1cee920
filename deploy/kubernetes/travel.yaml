apiVersion: v1
kind: Service
metadata:
  name: maitred-travel
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: travel}
  ports:
    - {name: metrics, port: 9464}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: maitred-travel
spec:
  serviceName: maitred-travel
  replicas: 2
  podManagementPolicy: Parallel
  # Pods are replaced one at a time. Each is ready once it has warmed up and has its partitions, and the others then need a
  # moment to make standbys of those that they have given up.
  updateStrategy: {type: RollingUpdate}
  minReadySeconds: 20
  selector:
    matchLabels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: travel}
  template:
    metadata:
      labels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: travel}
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
            matchLabels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: travel}
      containers:
        - name: travel
          image: maitred
          args: [process, hotels, flights]
          envFrom:
            - configMapRef: {name: maitred-settings}
            - secretRef: {name: maitred-travel, optional: true}
          env:
            - {name: MAITRED_WORKER_ID, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            # Where pods have no such label this is empty, and standbys are kept for the loss of any one worker.
            - name: MAITRED_KAFKA_CONFIG_CLIENT_RACK
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['topology.kubernetes.io/zone']"}}
            - {name: MAITRED_STATE_DIR, value: /var/lib/maitred}
          volumeMounts:
            - {name: state, mountPath: /var/lib/maitred}
          ports:
            - {name: metrics, containerPort: 9464}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 2}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, timeoutSeconds: 5}
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: maitred-travel
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: maitred, app.kubernetes.io/component: travel}
