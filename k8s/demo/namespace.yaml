apiVersion: v1
kind: Namespace
metadata:
  name: a2a-demo
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
