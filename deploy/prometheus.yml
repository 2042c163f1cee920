global:
  scrape_interval: 5s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: processor
    static_configs:
      - targets: ["processor:9464"]
  - job_name: sms
    static_configs:
      - targets: ["sms:9464"]
