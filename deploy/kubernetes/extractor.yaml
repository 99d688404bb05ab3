# Up to one for each partition. Their state is in Kafka.
apiVersion: apps/v1
kind: Deployment
metadata: {name: extractor}
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  minReadySeconds: 30
  selector:
    matchLabels: {app.kubernetes.io/name: extractor}
  template:
    metadata:
      labels: {app.kubernetes.io/name: extractor}
    spec:
      containers:
        - name: redshank
          image: redshank-extractor
          env:
            - name: REDSHANK_KAFKA__USERNAME
              valueFrom: {secretKeyRef: {name: kafka-extractor, key: username}}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {cpu: "2", memory: 2Gi}
      volumes:
        - {name: login, secret: {secretName: kafka-extractor, defaultMode: 0440}}
        - {name: state, emptyDir: {}}
