apiVersion: v1
kind: Pod
metadata: {name: hello}
spec:
  automountServiceAccountToken: false
  nodeSelector: {nodeplane.io/provider: host-process}
  tolerations: [{key: nodeplane.io/provider, value: host-process}]
  containers:
    - name: hello
      image: none
      command: [sh, -c, 'echo "hello from $(POD_IP)"; exec sleep 3600']
      env:
        - name: POD_IP
          valueFrom: {fieldRef: {fieldPath: status.podIP}}
