# Two nodes, PostgreSQL and Kafka, with authorization and TLS on. See docs/deploying.md.
name: a2a-cluster

x-node: &node
  build: .
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']
  restart: unless-stopped
  # A2A_DRAIN_MS, and time to close.
  stop_grace_period: 630s
  volumes: ['node-secrets:/secrets/node:ro']
  depends_on:
    postgres: { condition: service_healthy }
    kafka: { condition: service_healthy }
  healthcheck:
    test: [CMD, node, -e, "fetch('https://localhost:8082/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
    interval: 5s
    start_period: 30s

x-node-environment: &node-environment
  A2A_DATABASE_URL_FILE: /secrets/node/database-url
  A2A_API_KEYS_FILE: /secrets/node/api-keys
  A2A_OPERATOR_KEY_FILE: /secrets/node/operator-key
  A2A_ENCRYPTION_KEYS_FILE: /secrets/node/encryption-keys
  A2A_TLS_CERT_FILE: /secrets/node/tls.crt
  A2A_TLS_KEY_FILE: /secrets/node/tls.key
  A2A_KAFKA_BROKERS: kafka:9092
  A2A_KAFKA_CERT_FILE: /secrets/node/tls.crt
  A2A_KAFKA_KEY_FILE: /secrets/node/tls.key
  NODE_EXTRA_CA_CERTS: /secrets/node/ca.crt

services:
  secrets:
    # Only for its shell and openssl.
    image: postgres:17
    entrypoint: [sh, /make-secrets.sh, /secrets]
    network_mode: none
    volumes:
      - ./deploy/make-secrets.sh:/make-secrets.sh:ro
      - postgres-secrets:/secrets/postgres
      - kafka-secrets:/secrets/kafka
      - node-secrets:/secrets/node
      - client-secrets:/secrets/client

  postgres:
    image: postgres:17
    command: [-c, ssl=on, -c, ssl_cert_file=/secrets/postgres/tls.crt, -c, ssl_key_file=/secrets/postgres/tls.key]
    environment:
      POSTGRES_USER: a2a
      POSTGRES_PASSWORD_FILE: /secrets/postgres/password
    restart: unless-stopped
    volumes: ['postgres-secrets:/secrets/postgres:ro', 'postgres-data:/var/lib/postgresql/data']
    depends_on:
      secrets: { condition: service_completed_successfully }
    healthcheck:
      # Over TCP, because the server that the image runs while it initializes listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=a2a]
      interval: 2s
      start_period: 60s

  kafka:
    image: apache/kafka:4.1.1
    # It has no volume, since nothing in it is needed after a restart.
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9094
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      # A listener named SSL would make the image ask for Java key stores.
      KAFKA_LISTENERS: SECURE://0.0.0.0:9092,INTERNAL://localhost:9093,CONTROLLER://localhost:9094
      KAFKA_ADVERTISED_LISTENERS: SECURE://kafka:9092,INTERNAL://localhost:9093
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: SECURE:SSL,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_SSL_CLIENT_AUTH: required
      KAFKA_SSL_KEYSTORE_TYPE: PEM
      KAFKA_SSL_KEYSTORE_LOCATION: /secrets/kafka/keystore.pem
      KAFKA_SSL_TRUSTSTORE_TYPE: PEM
      KAFKA_SSL_TRUSTSTORE_LOCATION: /secrets/kafka/ca.crt
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    restart: unless-stopped
    volumes: ['kafka-secrets:/secrets/kafka:ro']
    depends_on:
      secrets: { condition: service_completed_successfully }
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, 'localhost:9093']
      interval: 10s
      timeout: 20s
      start_period: 60s

  node-a:
    <<: *node
    environment:
      <<: *node-environment
      A2A_NODE_ID: A
      A2A_PUBLIC_URL: https://localhost:8080
      A2A_PUBLIC_GRPC_ADDRESS: localhost:8081
    ports: ['127.0.0.1:8080:8080', '127.0.0.1:8081:8081', '127.0.0.1:8082:8082']

  node-b:
    <<: *node
    environment:
      <<: *node-environment
      A2A_NODE_ID: B
      A2A_PUBLIC_URL: https://localhost:8090
      A2A_PUBLIC_GRPC_ADDRESS: localhost:8091
    ports: ['127.0.0.1:8090:8080', '127.0.0.1:8091:8081', '127.0.0.1:8092:8082']

  demo:
    profiles: [demo]
    build: .
    entrypoint: [node, /app/dist/apps/demo/src/remote-main.js]
    command: [/secrets/client, 'node-a:8080', 'node-a:8081', 'node-b:8080', 'node-b:8081']
    environment:
      NODE_EXTRA_CA_CERTS: /secrets/client/ca.crt
    volumes: ['client-secrets:/secrets/client:ro']
    depends_on:
      node-a: { condition: service_healthy }
      node-b: { condition: service_healthy }

volumes:
  postgres-data:
  postgres-secrets:
  kafka-secrets:
  node-secrets:
  client-secrets:
