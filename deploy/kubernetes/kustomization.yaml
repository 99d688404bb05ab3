# Edit redshank.toml and the images below, and make the secrets that docs/deployment.md lists.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: redshank

resources:
  - namespace.yaml
  - sensor.yaml
  - extractor.yaml
  - detector.yaml
  - retrainer.yaml
  - forwarder.yaml
  - historian.yaml
  - console.yaml

# Its name carries a hash, so a change of settings rolls the pods.
configMapGenerator:
  - name: settings
    files: [redshank.toml]

patches:
  - path: every-pod.yaml
    target: {kind: Deployment|DaemonSet}
  - path: unprivileged.yaml
    target: {kind: Deployment}

images:
  - {name: redshank-sensor, newName: registry.example.net/redshank-sensor, newTag: "0.1.0"}
  - {name: redshank-extractor, newName: registry.example.net/redshank-extractor, newTag: "0.1.0"}
  - {name: redshank-detector, newName: registry.example.net/redshank-detector, newTag: "0.1.0"}
  - {name: redshank-trainer, newName: registry.example.net/redshank-trainer, newTag: "0.1.0"}
  - {name: redshank-forwarder, newName: registry.example.net/redshank-forwarder, newTag: "0.1.0"}
  - {name: redshank-historian, newName: registry.example.net/redshank-historian, newTag: "0.1.0"}
  - {name: redshank-console, newName: registry.example.net/redshank-console, newTag: "0.1.0"}
