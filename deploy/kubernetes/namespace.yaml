apiVersion: v1
kind: Namespace
metadata:
  name: redshank
  labels:
    # Only this level lets the sensors use the node's network.
    pod-security.kubernetes.io/enforce: privileged
