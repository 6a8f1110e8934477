# Waybill on three Kafka brokers, with a simulated fleet. See docs/containers.md.
name: waybill

x-waybill: &waybill
  image: waybill-cloud
  pull_policy: never
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes:
    - &settings ./waybill.toml:/etc/waybill/waybill.toml:ro
    - &secrets secrets:/var/lib/waybill/secrets:ro

x-stage: &stage
  <<: *waybill
  restart: unless-stopped
  depends_on:
    setup: { condition: service_completed_successfully }
  healthcheck:
    test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9470/healthz"]
    interval: 10s
    start_period: 60s

x-kafka: &kafka
  image: docker.io/apache/kafka:4.1.2
  restart: unless-stopped
  healthcheck:
    test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "localhost:9092"]
    interval: 30s
    timeout: 60s
    start_period: 2m

x-kafka-settings: &kafka-settings
  CLUSTER_ID: d2F5YmlsbC1jb21wb3NlMQ
  KAFKA_PROCESS_ROLES: broker,controller
  KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka-1:9093,2@kafka-2:9093,3@kafka-3:9093
  KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
  KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
  KAFKA_LOG_DIRS: /var/lib/kafka/data
  KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
  KAFKA_DEFAULT_REPLICATION_FACTOR: 3
  KAFKA_MIN_INSYNC_REPLICAS: 2
  # The brokers share one machine, so a power cut would take every copy that is only in memory.
  KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
  KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 3
  # A broker that starts on a nearly full disk must stop, or it empties the logs that it recovers.
  JAVA_TOOL_OPTIONS: >-
    -XX:+UnlockDiagnosticVMOptions -XX:-CreateCoredumpOnCrash -XX:AbortVMOnException=java.
    -XX:AbortVMOnExceptionMessage="No space left on device"

services:
  kafka-1:
    <<: *kafka
    environment:
      { <<: *kafka-settings, KAFKA_NODE_ID: 1, KAFKA_ADVERTISED_LISTENERS: "PLAINTEXT://kafka-1:9092" }
    volumes: ["kafka-1:/var/lib/kafka/data"]
  kafka-2:
    <<: *kafka
    environment:
      { <<: *kafka-settings, KAFKA_NODE_ID: 2, KAFKA_ADVERTISED_LISTENERS: "PLAINTEXT://kafka-2:9092" }
    volumes: ["kafka-2:/var/lib/kafka/data"]
  kafka-3:
    <<: *kafka
    environment:
      { <<: *kafka-settings, KAFKA_NODE_ID: 3, KAFKA_ADVERTISED_LISTENERS: "PLAINTEXT://kafka-3:9092" }
    volumes: ["kafka-3:/var/lib/kafka/data"]

  # Makes each password and token once.
  secrets:
    <<: *waybill
    build: { context: .., dockerfile: docker/Dockerfile, target: cloud }
    entrypoint: [sh, -ec]
    command:
      - |
        umask 077
        for name in postgres-password admin-token read-token; do
          [ -s "secrets/$$name" ] || openssl rand -hex 24 >"secrets/$$name"
        done
    volumes: ["secrets:/var/lib/waybill/secrets"]

  postgres:
    image: docker.io/library/postgres:15
    restart: unless-stopped
    command: [postgres, -c, shared_buffers=512MB, -c, max_wal_size=4GB, -c, jit=off]
    shm_size: 256mb
    environment:
      POSTGRES_USER: waybill
      POSTGRES_PASSWORD_FILE: /var/lib/waybill/secrets/postgres-password
    volumes: [*secrets, "postgres:/var/lib/postgresql/data"]
    ports: ["127.0.0.1:15432:5432"]
    depends_on:
      secrets: { condition: service_completed_successfully }
    healthcheck:
      # Over TCP, which the server that initialises the database does not listen on.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=waybill]
      interval: 5s
      start_period: 60s

  # Alone holds the authority's key. Run other commands in it too: docker compose run --rm setup audit
  setup:
    <<: *waybill
    command: [setup]
    volumes: &everything
      - *settings
      - secrets:/var/lib/waybill/secrets
      - authority:/var/lib/waybill/authority
      - mosquitto:/var/lib/waybill/mosquitto
      - &archive archive:/var/lib/waybill/archive
      - &gateways gateways:/var/lib/waybill/gateways
    depends_on:
      postgres: { condition: service_healthy }
      kafka-1: { condition: service_healthy }
      kafka-2: { condition: service_healthy }
      kafka-3: { condition: service_healthy }

  mosquitto:
    image: docker.io/library/eclipse-mosquitto:2.0
    restart: unless-stopped
    user: "10001:10001"
    command: [mosquitto, -c, /var/lib/waybill/mosquitto/waybill.conf]
    volumes: ["mosquitto:/var/lib/waybill/mosquitto:ro"]
    ports: ["${WAYBILL_MQTT_ADDRESS:-127.0.0.1}:8883:8883"]
    depends_on:
      setup: { condition: service_completed_successfully }
    healthcheck:
      test: [CMD-SHELL, "netstat -ltn | grep -q :8883"]
      interval: 10s

  bridge: { <<: *stage, command: "run bridge --metrics 0.0.0.0:9470" }
  unpack: { <<: *stage, command: "run unpack --metrics 0.0.0.0:9470" }
  load: { <<: *stage, command: "run load --metrics 0.0.0.0:9470" }
  window: { <<: *stage, command: "run window --metrics 0.0.0.0:9470" }
  notify: { <<: *stage, command: "run notify --metrics 0.0.0.0:9470" }
  archive:
    <<: *stage
    command: run archive --metrics 0.0.0.0:9470
    volumes: [*settings, *secrets, *archive]
  retention:
    <<: *stage
    command: run retention --metrics 0.0.0.0:9470
    volumes: [*settings, *secrets, *archive]
  api:
    <<: *stage
    command: run api --metrics 0.0.0.0:9470
    ports: ["127.0.0.1:8080:8080"]

  enrol-simulator:
    <<: *waybill
    entrypoint: [sh, -ec]
    command:
      - |
        [ -f gateways/simulator/edge.toml ] ||
          waybill gateway add simulator --vehicles 'SIM-*' --out gateways/simulator
        sed -i 's|^url = .*|url = "mqtts://mosquitto:8883"|' gateways/simulator/edge.toml
    volumes: *everything
    depends_on:
      setup: { condition: service_completed_successfully }

  simulator:
    <<: *waybill
    restart: unless-stopped
    entrypoint: [waybill-sim]
    command: fleet --vehicles 45 --prefix SIM- --gateway gateways/simulator
    volumes: [*gateways]
    depends_on:
      enrol-simulator: { condition: service_completed_successfully }
      mosquitto: { condition: service_healthy }
    healthcheck:
      test: [CMD, waybill-edge, status, --config, gateways/simulator/edge.toml]
      interval: 10s

  graphql:
    <<: *stage
    profiles: [graphql]
    command: graphql --listen 0.0.0.0:8081
    ports: ["127.0.0.1:8081:8081"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8081/healthz"]
      interval: 10s
      start_period: 60s

  prometheus:
    image: docker.io/prom/prometheus:v3.5.0
    profiles: [monitoring]
    restart: unless-stopped
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:9090/-/ready"]
      interval: 10s

  # Anyone on this machine may look. Nobody can sign in: there is no admin.
  grafana:
    image: docker.io/grafana/grafana:12.1.0
    profiles: [monitoring]
    restart: unless-stopped
    environment:
      PROMETHEUS_URL: http://prometheus:9090
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./monitoring/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./monitoring/grafana/dashboards:/etc/grafana/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:3000/api/health"]
      interval: 10s
      start_period: 60s

  kafka-ui:
    image: ghcr.io/kafbat/kafka-ui:v1.3.0
    profiles: [kafka-ui]
    restart: unless-stopped
    environment:
      KAFKA_CLUSTERS_0_NAME: waybill
      KAFKA_CLUSTERS_0_BOOTSTRAPSERVERS: kafka-1:9092,kafka-2:9092,kafka-3:9092
      KAFKA_CLUSTERS_0_READONLY: "true"
    ports: ["127.0.0.1:8082:8080"]
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:8080/actuator/health"]
      interval: 10s
      start_period: 2m

volumes:
  archive:
  authority:
  gateways:
  kafka-1:
  kafka-2:
  kafka-3:
  mosquitto:
  postgres:
  prometheus:
  secrets:
