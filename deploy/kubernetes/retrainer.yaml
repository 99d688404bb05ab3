# The only pod that has the signing key. Leave it out to sign by hand alone.
apiVersion: apps/v1
kind: Deployment
metadata: {name: retrainer}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: retrainer}
  template:
    metadata:
      labels: {app.kubernetes.io/name: retrainer}
    spec:
      containers:
        - name: redshank
          image: redshank-trainer
          env:
            - name: REDSHANK_KAFKA__USERNAME
              valueFrom: {secretKeyRef: {name: kafka-retrainer, key: username}}
            - {name: REDSHANK_MODELS__SIGNING_KEY, value: /etc/redshank/signing/models.key}
          volumeMounts:
            - {name: signing, mountPath: /etc/redshank/signing, readOnly: true}
          resources:
            requests: {cpu: 250m, memory: 2Gi}
            limits: {cpu: "4", memory: 6Gi}
      volumes:
        - {name: login, secret: {secretName: kafka-retrainer, defaultMode: 0440}}
        - {name: signing, secret: {secretName: model-signing, defaultMode: 0440}}
        - {name: state, persistentVolumeClaim: {claimName: retrainer}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: retrainer}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 5Gi}
