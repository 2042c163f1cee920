global:
  scrape_interval: 5s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: processor
    static_configs:
      - targets: ["processor:9464"]
  - job_name: text-console
    static_configs:
      - targets: ["text-console:9464"]
  - job_name: sms
    static_configs:
      - targets: ["sms:9464"]
        # The profile `twilio` may be off, so this keeps MaitredNoSender quiet. Leave it out where guests await texts.
        labels: {sender: optional}
  - job_name: box-office
    static_configs:
      - targets: ["box-office:9464"]
  - job_name: travel
    static_configs:
      - targets: ["travel:9464"]
  - job_name: payments
    static_configs:
      - targets: ["payments:9464"]
  - job_name: history
    static_configs:
      - targets: ["history:9464"]
  - job_name: gateway
    static_configs:
      - targets: ["gateway:9464"]
  - job_name: connect
    static_configs:
      - targets: ["connect:9464"]
