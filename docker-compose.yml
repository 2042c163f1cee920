# One of everything, for trying maitred out. The broker is at localhost:9092, Prometheus at localhost:9090.
name: maitred

x-maitred: &maitred
  image: maitred
  pull_policy: never
  environment:
    MAITRED_BROKERS: redpanda:29092

x-service: &service
  <<: *maitred
  restart: unless-stopped
  depends_on:
    setup:
      condition: service_completed_successfully

services:
  redpanda:
    image: redpandadata/redpanda:v26.2.1
    command:
      - redpanda
      - start
      - --mode=dev-container
      - --smp=1
      - --kafka-addr=internal://0.0.0.0:29092,external://0.0.0.0:9092
      - --advertise-kafka-addr=internal://redpanda:29092,external://localhost:9092
      - --rpc-addr=redpanda:33145
      - --advertise-rpc-addr=redpanda:33145
      - --set
      - redpanda.auto_create_topics_enabled=false
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["redpanda:/var/lib/redpanda/data"]
    healthcheck:
      test: [CMD, rpk, cluster, health]
      interval: 2s
      retries: 60

  setup:
    <<: *maitred
    build:
      context: .
      dockerfile: deploy/Dockerfile
    pull_policy: build
    command: [setup, --partitions, "4"]
    depends_on:
      redpanda:
        condition: service_healthy

  processor:
    <<: *service
    command: [process, restaurants]
    volumes: ["state:/var/lib/maitred"]

  sms:
    <<: *service
    command: [sms]

  prometheus:
    image: prom/prometheus:v3.14.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro"]

volumes:
  redpanda:
  state:
