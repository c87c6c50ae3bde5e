kind: Config
clusters: [{name: a, cluster: {server: "https://127.0.0.1:6443", tls-server-name: b, certificate-authority: input.yaml}}]
contexts: [{name: a, context: {cluster: a}}]
current-context: a
