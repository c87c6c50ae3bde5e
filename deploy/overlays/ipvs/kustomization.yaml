apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
patches:
  - target: {kind: DaemonSet, name: nodeplane}
    patch: |
      - {op: add, path: /spec/template/spec/initContainers/0/args/-, value: --proxy-mode=ipvs}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --proxy-mode=ipvs}
