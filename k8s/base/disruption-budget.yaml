apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: a2a-cluster
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: a2a-cluster
