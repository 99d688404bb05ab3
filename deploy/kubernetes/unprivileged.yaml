apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      containers:
        - name: redshank
          securityContext: {allowPrivilegeEscalation: false}
