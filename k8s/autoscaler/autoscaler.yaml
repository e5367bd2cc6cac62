apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: a2a-cluster
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: a2a-cluster }
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
  behavior:
    scaleDown:
      policies: [{ type: Pods, value: 1, periodSeconds: 120 }]
