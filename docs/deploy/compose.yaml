# PostgreSQL, Kafka and Kafka Connect with Debezium, for a trial on one machine. `--profile tarn` adds tarn, built from
# the clone. Nothing here has TLS, so every port is published on the host's loopback only.
name: tarn

services:
  postgres:
    image: postgres:17
    command: [postgres, -c, wal_level=logical]
    environment:
      POSTGRES_DB: shop
      POSTGRES_PASSWORD: ${PGPASSWORD:?set PGPASSWORD to a password for PostgreSQL}
    ports: ["127.0.0.1:5432:5432"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, postgres]
      interval: 2s
      start_period: 1m

  kafka:
    image: apache/kafka:4.3.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,CONTAINERS://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,CONTAINERS://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,CONTAINERS:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["127.0.0.1:9092:9092"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 10s
      start_period: 2m

  connect:
    image: quay.io/debezium/connect:3.7
    environment:
      BOOTSTRAP_SERVERS: kafka:19092
      GROUP_ID: connect
      CONFIG_STORAGE_TOPIC: connect.configs
      OFFSET_STORAGE_TOPIC: connect.offsets
      STATUS_STORAGE_TOPIC: connect.status
    ports: ["127.0.0.1:8083:8083"]
    depends_on:
      kafka: {condition: service_healthy}
      postgres: {condition: service_healthy}

  tarn:
    profiles: [tarn]
    build: ../..
    environment:
      TARN_BROKERS: kafka:19092
      TARN_ALLOW_PLAINTEXT: "true"
    ports: ["127.0.0.1:5439:5439", "127.0.0.1:8439:8439"]
    volumes: ["tarn:/var/lib/tarn"]
    depends_on:
      kafka: {condition: service_healthy}

volumes:
  tarn:
