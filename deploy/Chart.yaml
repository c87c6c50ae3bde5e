# This folder is both a kustomization and a Helm chart. The templates read the kustomization's files, and edit them.
apiVersion: v2
name: nodeplane
description: A drop-in replacement for kube-proxy
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
