# One of everything, for trying maitred out. On localhost: the broker at 9092, its Schema Registry at 8081,
# Prometheus at 9090 and Grafana at 3000. The profile `gateway` adds that at 8080, and `connect` reads the chains'
# own topics that ./sources/sources.toml lists. The history is kept in PostgreSQL.
# No money moves, and no guest is texted without the profile `twilio`.
name: maitred

x-maitred: &maitred
  image: maitred
  pull_policy: never
  environment: &settings
    MAITRED_BROKERS: redpanda:29092
    # http://redpanda:8081 turns it on.
    MAITRED_SCHEMA_REGISTRY: ${MAITRED_SCHEMA_REGISTRY:-}
    # With a secret, texts link to the gateway.
    MAITRED_LINK_SECRET: ${MAITRED_LINK_SECRET:-}
    MAITRED_PUBLIC_URL: ${MAITRED_LINK_SECRET:+http://localhost:8080}

x-service: &service
  <<: *maitred
  restart: unless-stopped
  depends_on:
    setup:
      condition: service_completed_successfully

x-with-history: &with-history
  <<: *settings
  MAITRED_HISTORY: postgres://maitred:maitred@postgres/maitred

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
      - --schema-registry-addr=0.0.0.0:8081
      - --rpc-addr=redpanda:33145
      - --advertise-rpc-addr=redpanda:33145
      - --set
      - redpanda.auto_create_topics_enabled=false
    ports: ["127.0.0.1:9092:9092", "127.0.0.1:8081:8081"]
    volumes: ["redpanda:/var/lib/redpanda/data"]
    healthcheck:
      test: [CMD, rpk, cluster, health]
      interval: 2s
      retries: 60

  # Its password is no secret, so it has no port on the host.
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment: {POSTGRES_USER: maitred, POSTGRES_PASSWORD: maitred, POSTGRES_DB: maitred}
    volumes: ["history:/var/lib/postgresql/data"]
    healthcheck:
      # While it makes the database, it answers only on its Unix socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, maitred]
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

  # It only prints each text, and takes none from a real sender.
  text-console:
    <<: *service
    command: [sms, --provider, console]

  sms:
    <<: *service
    profiles: [twilio]
    command: [sms, --provider, twilio]
    environment:
      <<: *settings
      # Compose would ask for a required variable even with the profile off, so the sender names what is missing.
      MAITRED_TWILIO_ACCOUNT_SID: ${MAITRED_TWILIO_ACCOUNT_SID:-}
      MAITRED_TWILIO_API_KEY: ${MAITRED_TWILIO_API_KEY:-}
      MAITRED_TWILIO_AUTH_TOKEN: ${MAITRED_TWILIO_AUTH_TOKEN:-}
      MAITRED_TWILIO_FROM: ${MAITRED_TWILIO_FROM:-}

  box-office:
    <<: *service
    command: [process, cinemas]
    volumes: ["cinema-state:/var/lib/maitred"]

  # Two rule sets share this process, and each has a folder of the volume.
  travel:
    <<: *service
    command: [process, hotels, flights]
    volumes: ["travel-state:/var/lib/maitred"]

  payments:
    <<: *service
    command: [payments, --payment-provider, test]

  history:
    <<: *service
    command: [history]
    environment: *with-history
    depends_on:
      setup:
        condition: service_completed_successfully
      postgres:
        condition: service_healthy

  gateway:
    <<: *service
    profiles: [gateway]
    command: [gateway, --listen, "0.0.0.0:8080", --keys, /etc/maitred/keys.toml, --payment-provider, test]
    environment: *with-history
    ports: ["127.0.0.1:8080:8080"]
    volumes:
      # The container follows this very file, so it misses an edit that replaces the file with a new one.
      - {type: bind, source: ./keys.toml, target: /etc/maitred/keys.toml, read_only: true}

  connect:
    <<: *service
    profiles: [connect]
    command: [connect, --sources, /etc/maitred-sources/sources.toml]
    volumes:
      - {type: bind, source: ./sources, target: /etc/maitred-sources, read_only: true}

  prometheus:
    image: prom/prometheus:v3.14.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/alerts.yml:/etc/prometheus/alerts.yml:ro

  grafana:
    image: grafana/grafana:13.2.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/guests.json
    volumes:
      - ./deploy/grafana/datasource.yml:/etc/grafana/provisioning/datasources/maitred.yml:ro
      - ./deploy/grafana/provider.yml:/etc/grafana/provisioning/dashboards/maitred.yml:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro

volumes:
  redpanda:
  state:
  cinema-state:
  travel-state:
  history:
