# Nodes never connect to each other. What they may reach depends on the agent, so egress is left to an overlay.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: a2a-cluster
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: a2a-cluster
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: 8080 }, { port: 8081 }]
    - ports: [{ port: 8082 }]
      from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
