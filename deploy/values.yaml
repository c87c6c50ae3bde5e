image:
  repository: nodeplane # Put your registry in front.
  tag: "" # The chart's version.
  pullSecrets: []

# Where nodes reach the API server, as in the kubelet's kubeconfig. Its cluster IP works only once a proxy runs.
apiServer:
  host: ""
  port: 6443

# iptables, ipvs or nftables.
mode: iptables

# Fields of a KubeProxyConfiguration, such as clusterCIDR, but not mode. They are laid over base/config.yaml.
config: {}

# More flags for the proxy, such as --service-metrics.
extraArgs: []

# Laid over the requests in base/daemonset.yaml.
resources: {}

# Runs only on nodes with the label nodeplane.io/canary=true.
canary: false

# A second Node on each machine. It needs the namespace kube-system.
nodePlane:
  enabled: false
  # Laid over the requests in overlays/node-plane/runtime.yaml.
  capacity: {}
  # Laid over overlays/node-plane/kubelet.yaml.
  kubelet: {}
  # Replaces overlays/node-plane/containerd.toml.
  containerdConfig: ""

# These two need the Prometheus operator.
podMonitor:
  enabled: false
  labels: {}
alerts:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's sidecar to find.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
