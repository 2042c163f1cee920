# One region's part of a deployment that is stretched over three. Apply a copy in each region, with its own REGION.
# Each region's history worker needs a database of its own, which that region's gateways read.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../kubernetes]
configMapGenerator:
  - name: maitred-settings
    behavior: merge
    literals:
      # This is the broker.rack of the region's brokers.
      - REGION=region-1
      # Every region lists brokers of all three, so that it can start while one is away.
      - MAITRED_BROKERS=kafka.region-1.example.com:9092,kafka.region-2.example.com:9092,kafka.region-3.example.com:9092
replicas:
  - {name: maitred-payments, count: 1}
patches:
  - target: {kind: StatefulSet}
    patch: |-
      # Pods have the same names in each region, and workers' ids must differ. With the region last, the ids sort into an
      # order that needs the fewest standbys.
      - op: replace
        path: /spec/template/spec/containers/0/env
        value:
          - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          - {name: MAITRED_WORKER_ID, value: $(POD).$(REGION)}
          - {name: MAITRED_KAFKA_CONFIG_CLIENT_RACK, value: $(REGION)}
          - {name: MAITRED_STATE_DIR, value: /var/lib/maitred}
  - target: {kind: Deployment, name: maitred-payments}
    patch: |-
      # Three workers share Stripe's limit.
      - {op: replace, path: /spec/template/spec/containers/0/args/4, value: "6"}
