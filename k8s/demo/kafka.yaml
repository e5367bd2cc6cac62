apiVersion: v1
kind: Service
metadata:
  name: kafka
spec:
  selector:
    app.kubernetes.io/name: kafka
  ports: [{ port: 9092 }]
---
# It has no volume, since nothing in it is needed after a restart.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kafka
spec:
  strategy: { type: Recreate }
  selector:
    matchLabels:
      app.kubernetes.io/name: kafka
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kafka
    spec:
      automountServiceAccountToken: false
      # The image would take KAFKA_PORT for a setting.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: kafka
          image: apache/kafka:4.1.1
          env:
            - { name: KAFKA_NODE_ID, value: '1' }
            - { name: KAFKA_PROCESS_ROLES, value: 'broker,controller' }
            - { name: KAFKA_CONTROLLER_QUORUM_VOTERS, value: '1@localhost:9094' }
            - { name: KAFKA_CONTROLLER_LISTENER_NAMES, value: CONTROLLER }
            - { name: KAFKA_INTER_BROKER_LISTENER_NAME, value: INTERNAL }
            - name: KAFKA_LISTENERS
              value: SECURE://0.0.0.0:9092,INTERNAL://localhost:9093,CONTROLLER://localhost:9094
            - { name: KAFKA_ADVERTISED_LISTENERS, value: 'SECURE://kafka:9092,INTERNAL://localhost:9093' }
            - {
                name: KAFKA_LISTENER_SECURITY_PROTOCOL_MAP,
                value: 'SECURE:SSL,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT',
              }
            - { name: KAFKA_SSL_CLIENT_AUTH, value: required }
            - { name: KAFKA_SSL_KEYSTORE_TYPE, value: PEM }
            - { name: KAFKA_SSL_KEYSTORE_LOCATION, value: /secrets/kafka/keystore.pem }
            - { name: KAFKA_SSL_TRUSTSTORE_TYPE, value: PEM }
            - { name: KAFKA_SSL_TRUSTSTORE_LOCATION, value: /secrets/kafka/ca.crt }
            - { name: KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR, value: '1' }
            - { name: KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS, value: '0' }
          volumeMounts:
            - { name: secrets, mountPath: /secrets/kafka, readOnly: true }
          readinessProbe:
            tcpSocket: { port: 9092 }
            periodSeconds: 5
          resources:
            requests: { cpu: 250m, memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
      volumes:
        - name: secrets
          secret: { secretName: kafka, defaultMode: 288 }
