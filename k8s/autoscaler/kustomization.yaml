apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - autoscaler.yaml
patches:
  # Otherwise every apply would undo the autoscaler's choice.
  - target: { kind: Deployment, name: a2a-cluster }
    patch: '[{"op": "remove", "path": "/spec/replicas"}]'
