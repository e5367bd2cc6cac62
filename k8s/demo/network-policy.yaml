apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: only-from-nodes
spec:
  podSelector:
    matchExpressions:
      - { key: app.kubernetes.io/name, operator: In, values: [postgres, kafka] }
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: 5432 }, { port: 9092 }]
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: a2a-cluster
