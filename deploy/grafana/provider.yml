apiVersion: 1
providers:
  - {name: maitred, type: file, options: {path: /etc/grafana/dashboards}}
