apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
# Set these two as in the machine's own kubelet.
clusterDNS: [10.96.0.10]
clusterDomain: cluster.local
maxPods: 30
# For containerd and its shims, out of what runtime.yaml requests.
kubeReserved: {cpu: 50m, memory: 128Mi}
# The rest keeps the agent apart from the machine's kubelet.
containerRuntimeEndpoint: unix:///run/nodeplane/containerd.sock
podLogsDir: /var/lib/nodeplane/log/pods
cgroupDriver: cgroupfs
cgroupRoot: /nodeplane
port: 10350
healthzPort: 10348
rotateCertificates: true
authentication:
  x509: {clientCAFile: /etc/nodeplane-client-ca/ca.crt}
