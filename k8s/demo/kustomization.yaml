# First: sh deploy/make-secrets.sh k8s/demo/secrets
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: a2a-demo
resources:
  - namespace.yaml
  - ../base
  - postgres.yaml
  - kafka.yaml
  - network-policy.yaml
configMapGenerator:
  - name: a2a-cluster
    behavior: merge
    literals:
      - A2A_PUBLIC_URL=https://localhost:8080
      - A2A_PUBLIC_GRPC_ADDRESS=localhost:8081
      - A2A_KAFKA_BROKERS=kafka:9092
      - A2A_KAFKA_CERT_FILE=/secrets/node/tls.crt
      - A2A_KAFKA_KEY_FILE=/secrets/node/tls.key
      - NODE_EXTRA_CA_CERTS=/secrets/node/ca.crt
secretGenerator:
  - name: a2a-cluster
    files:
      - A2A_DATABASE_URL=secrets/node/database-url
      - A2A_API_KEYS=secrets/node/api-keys
      - A2A_OPERATOR_KEY=secrets/node/operator-key
      - A2A_ENCRYPTION_KEYS=secrets/node/encryption-keys
  - name: a2a-cluster-tls
    files: [secrets/node/tls.crt, secrets/node/tls.key, secrets/node/ca.crt]
  - name: postgres
    files: [secrets/postgres/tls.crt, secrets/postgres/tls.key, secrets/postgres/password]
  - name: kafka
    files: [secrets/kafka/keystore.pem, secrets/kafka/ca.crt]
