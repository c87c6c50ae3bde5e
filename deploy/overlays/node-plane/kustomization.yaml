# Gives each machine a second, tainted Node, which the nodeplane container runs beside the proxy. See docs/running.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kube-system
resources:
  - ../../base
  - runtime.yaml
  - approver.yaml
patches:
  - path: agent.yaml
  - target: {kind: ClusterRole, name: nodeplane}
    patch: |
      - {op: add, path: /rules/-, value: {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests], verbs: [create, get]}}
configMapGenerator:
  - name: nodeplane-agent
    files: [kubelet.yaml]
  - name: nodeplane-runtime
    files: [start-runtime, containerd.toml, cni.template]
generatorOptions:
  labels: {app.kubernetes.io/part-of: nodeplane-node-plane}
replacements:
  - source: {kind: DaemonSet, name: nodeplane, fieldPath: spec.template.spec.containers.0.image}
    targets:
      - select: {kind: DaemonSet, name: nodeplane-runtime}
        fieldPaths: [spec.template.spec.containers.0.image]
      - select: {kind: Deployment, name: nodeplane-approver}
        fieldPaths: [spec.template.spec.containers.0.image]
  # The second Node has just what the runtime's pod requests of the first.
  - source: {kind: DaemonSet, name: nodeplane-runtime, fieldPath: spec.template.spec.containers.0.resources.requests.cpu}
    targets:
      - select: {kind: DaemonSet, name: nodeplane}
        fieldPaths: ["spec.template.spec.containers.0.env.[name=CPU].value"]
  - source: {kind: DaemonSet, name: nodeplane-runtime, fieldPath: spec.template.spec.containers.0.resources.requests.memory}
    targets:
      - select: {kind: DaemonSet, name: nodeplane}
        fieldPaths: ["spec.template.spec.containers.0.env.[name=MEMORY].value"]
  - source: {kind: DaemonSet, name: nodeplane-runtime, fieldPath: spec.template.spec.containers.0.resources.requests.ephemeral-storage}
    targets:
      - select: {kind: DaemonSet, name: nodeplane}
        fieldPaths: ["spec.template.spec.containers.0.env.[name=STORAGE].value"]
