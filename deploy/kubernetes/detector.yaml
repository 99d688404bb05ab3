# Up to one for each partition. Their state is in Kafka.
apiVersion: apps/v1
kind: Deployment
metadata: {name: detector}
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  minReadySeconds: 30
  selector:
    matchLabels: {app.kubernetes.io/name: detector}
  template:
    metadata:
      labels: {app.kubernetes.io/name: detector}
    spec:
      containers:
        - name: redshank
          image: redshank-detector
          env:
            - name: REDSHANK_KAFKA__USERNAME
              valueFrom: {secretKeyRef: {name: kafka-detector, key: username}}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: "2", memory: 4Gi}
      volumes:
        - {name: login, secret: {secretName: kafka-detector, defaultMode: 0440}}
        - {name: state, emptyDir: {}}
