# Approves each nodeplane pod's request for the certificate of its own machine's second Node, and denies it any other.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nodeplane-approver
  labels: {app.kubernetes.io/part-of: nodeplane-node-plane}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: nodeplane-approver}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nodeplane-approver}
    spec:
      serviceAccountName: nodeplane-approver
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      # Its token can approve any Node's certificate, so it belongs beside the control plane where there is one.
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference:
                matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
      containers:
        - name: approver
          image: nodeplane
          args: [approve-second-nodes, kube-system/nodeplane]
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            capabilities: {drop: [ALL]}
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
          resources:
            requests: {cpu: 10m, memory: 96Mi}
          terminationMessagePolicy: FallbackToLogsOnError
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nodeplane-approver
  labels: {app.kubernetes.io/part-of: nodeplane-node-plane}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nodeplane-approver
  labels: {app.kubernetes.io/part-of: nodeplane-node-plane}
rules:
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests]
    verbs: [list, watch]
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests/approval]
    verbs: [update]
  - apiGroups: [certificates.k8s.io]
    resources: [signers]
    resourceNames: [kubernetes.io/kube-apiserver-client-kubelet]
    verbs: [approve]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nodeplane-approver
  labels: {app.kubernetes.io/part-of: nodeplane-node-plane}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: nodeplane-approver
subjects:
  - kind: ServiceAccount
    name: nodeplane-approver
