# Balances by connection: right for the CLI, which makes one for each call.
apiVersion: v1
kind: Service
metadata:
  name: skillcell
  namespace: skillcell
spec:
  selector: { app.kubernetes.io/name: skillcell }
  ports:
    - { name: grpc, port: 7411, targetPort: grpc }
---
# Names every ready replica, for a long-lived client that balances by call.
apiVersion: v1
kind: Service
metadata:
  name: skillcell-replicas
  namespace: skillcell
spec:
  clusterIP: None
  selector: { app.kubernetes.io/name: skillcell }
  ports:
    - { name: grpc, port: 7411, targetPort: grpc }
    - { name: metrics, port: 7413, targetPort: metrics }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: skillcell
  namespace: skillcell
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: skillcell }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: skillcell
  namespace: skillcell
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: skillcell }
  minReplicas: 2
  maxReplicas: 20
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: AverageValue, averageValue: "1" } # Server and browser together.
