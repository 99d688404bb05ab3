# Only one: its database and tokens are on its volume.
apiVersion: apps/v1
kind: Deployment
metadata: {name: console}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: console}
  template:
    metadata:
      labels: {app.kubernetes.io/name: console}
    spec:
      containers:
        - name: redshank
          image: redshank-console
          env:
            - name: REDSHANK_KAFKA__USERNAME
              valueFrom: {secretKeyRef: {name: kafka-console, key: username}}
          ports:
            - {name: https, containerPort: 8470}
          volumeMounts:
            - {name: tls, mountPath: /etc/redshank/tls, readOnly: true}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "1", memory: 1Gi}
      volumes:
        - {name: login, secret: {secretName: kafka-console, defaultMode: 0440}}
        - {name: tls, secret: {secretName: console-tls, defaultMode: 0440}}
        - {name: state, persistentVolumeClaim: {claimName: console}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: console}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 5Gi}
---
apiVersion: v1
kind: Service
metadata: {name: console}
spec:
  selector: {app.kubernetes.io/name: console}
  # It must stay within reach while it is unhealthy, to say why.
  publishNotReadyAddresses: true
  ports:
    - {name: https, port: 8470, targetPort: https}
