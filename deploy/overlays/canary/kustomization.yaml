# Runs nodeplane only on nodes with the label nodeplane.io/canary=true.
# First keep kube-proxy off those nodes with kube-proxy-patch.yaml, or nodeplane only waits for it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
patches:
  - target: {kind: DaemonSet, name: nodeplane}
    patch: |
      - {op: add, path: /spec/template/spec/nodeSelector/nodeplane.io~1canary, value: "true"}
