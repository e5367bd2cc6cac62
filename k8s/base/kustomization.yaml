apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - services.yaml
  - disruption-budget.yaml
  - network-policy.yaml
configMapGenerator:
  - name: a2a-cluster
    literals:
      - A2A_PUBLIC_URL=https://a2a-cluster:8080
      - A2A_PUBLIC_GRPC_ADDRESS=a2a-cluster-grpc:8081
      - A2A_DRAIN_MS=600000
