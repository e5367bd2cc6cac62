apiVersion: v1
kind: Service
metadata:
  name: a2a-cluster
spec:
  selector:
    app.kubernetes.io/name: a2a-cluster
  ports:
    - { name: https, port: 8080, targetPort: https, appProtocol: https }
---
apiVersion: v1
kind: Service
metadata:
  name: a2a-cluster-grpc
spec:
  selector:
    app.kubernetes.io/name: a2a-cluster
  ports:
    - { name: grpc, port: 8081, targetPort: grpc, appProtocol: tls }
