# kubectl -n kube-system patch daemonset kube-proxy --patch-file=deploy/overlays/canary/kube-proxy-patch.yaml
# This replaces any required node affinity. If kube-proxy has one, as on EKS, add the expression to each of its terms instead.
spec:
  template:
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: nodeplane.io/canary, operator: NotIn, values: ["true"]}
