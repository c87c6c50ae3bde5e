apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
patches:
  - target: {kind: DaemonSet, name: nodeplane}
    patch: |
      - {op: add, path: /spec/template/spec/initContainers/0/args/-, value: --proxy-mode=nftables}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --proxy-mode=nftables}
  - target: {kind: ClusterRole, name: nodeplane}
    patch: |
      - {op: add, path: /rules/-, value: {apiGroups: [networking.k8s.io], resources: [servicecidrs], verbs: [list, watch]}}
