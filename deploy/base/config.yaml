apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
# The pods' range, or an IPv4 and an IPv6 range. Traffic to a cluster IP from anywhere else is masqueraded.
clusterCIDR: ""
# Prometheus scrapes the node's address. The default is loopback.
metricsBindAddress: 0.0.0.0:10249
conntrack:
  maxPerCore: 32768 # 0 leaves the table's size alone.
# What the kubelet gives a node-critical pod. A lower one would need CAP_SYS_RESOURCE.
oomScoreAdj: -997
