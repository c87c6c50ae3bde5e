apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clusterCIDR: 10.0.0.0/8,fd00::/8
healthzBindAddress: "[::]:10256"
clientConnection: {qps: 5.5}
featureGates: {AllBeta: off}
iptables: {syncPeriod: 30s, masqueradeBit: 14}
nodePortAddresses: [primary]
