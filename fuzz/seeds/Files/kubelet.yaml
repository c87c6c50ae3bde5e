apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
clusterDNS: [10.96.0.10]
staticPodPath: manifests
kubeReserved: {cpu: 100m, memory: 1e9}
evictionHard: {nodefs.available: 10%}
syncFrequency: 1m
