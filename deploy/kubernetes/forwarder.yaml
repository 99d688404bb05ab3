# Only one: a second would send everything again.
apiVersion: apps/v1
kind: Deployment
metadata: {name: forwarder}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: forwarder}
  template:
    metadata:
      labels: {app.kubernetes.io/name: forwarder}
    spec:
      containers:
        - name: redshank
          image: redshank-forwarder
          env:
            - name: REDSHANK_KAFKA__USERNAME
              valueFrom: {secretKeyRef: {name: kafka-forwarder, key: username}}
          volumeMounts:
            - {name: destinations, mountPath: /etc/redshank/destinations, readOnly: true}
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {cpu: "1", memory: 512Mi}
      volumes:
        - {name: login, secret: {secretName: kafka-forwarder, defaultMode: 0440}}
        - {name: destinations, secret: {secretName: destinations, defaultMode: 0440, optional: true}}
        - {name: state, persistentVolumeClaim: {claimName: forwarder}}
---
# After Kafka is rebuilt, only this tells that a destination without history is not new.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: forwarder}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
