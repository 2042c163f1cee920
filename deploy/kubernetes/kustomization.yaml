# A base for your own overlay, which names the image and replaces the settings. Each service gets the variables of the
# Secret that has its own name, such as maitred-sms, if there is one, and so never sees another's.
# The senders do not start without MAITRED_TWILIO_ACCOUNT_SID, MAITRED_TWILIO_AUTH_TOKEN and MAITRED_TWILIO_FROM.
# The history worker does not start without MAITRED_HISTORY.
# connect.yaml is not included, since it needs a chain with a topic of its own.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [setup.yaml, processor.yaml, sms.yaml, box-office.yaml, travel.yaml, payments.yaml, history.yaml, gateway.yaml]
images:
  - {name: maitred, newTag: 0.1.0}
configMapGenerator:
  - name: maitred-settings
    literals:
      - MAITRED_BROKERS=kafka:9092
      - MAITRED_PARTITIONS=16
      - MAITRED_REPLICATION_FACTOR=3
      - MAITRED_LOG_FORMAT=json
      - MAITRED_METRICS_ADDR=0.0.0.0:9464
