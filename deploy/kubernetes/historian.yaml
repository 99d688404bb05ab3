# Keep the history's size below the volume's.
apiVersion: apps/v1
kind: Deployment
metadata: {name: historian}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: historian}
  template:
    metadata:
      labels: {app.kubernetes.io/name: historian}
    spec:
      containers:
        - name: redshank
          image: redshank-historian
          env:
            - name: REDSHANK_KAFKA__USERNAME
              valueFrom: {secretKeyRef: {name: kafka-historian, key: username}}
            - {name: REDSHANK_HISTORY__DIR, value: /var/lib/redshank/history}
            - {name: REDSHANK_HISTORY__MAX_GIGABYTES, value: "45"}
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {cpu: "2", memory: 2Gi}
      volumes:
        - {name: login, secret: {secretName: kafka-historian, defaultMode: 0440}}
        - {name: state, persistentVolumeClaim: {claimName: historian}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: historian}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 50Gi}
