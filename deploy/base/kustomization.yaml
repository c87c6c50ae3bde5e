apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kube-system
labels:
  - pairs:
      app.kubernetes.io/name: nodeplane
resources:
  - rbac.yaml
  - daemonset.yaml
# The name gets a hash of the content, so an edit rolls out one node at a time.
configMapGenerator:
  - name: nodeplane
    files:
      - config.yaml
images:
  - name: nodeplane
    newName: nodeplane # Put your registry in front.
    newTag: 0.1.0
