# The second Node's containerd. It has a pod of its own, so that an upgrade of nodeplane need not wait for it.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nodeplane-runtime
  labels: {app.kubernetes.io/part-of: nodeplane-node-plane}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: nodeplane-runtime}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nodeplane-runtime}
    spec:
      automountServiceAccountToken: false
      priorityClassName: system-node-critical
      hostNetwork: true
      hostPID: true
      dnsPolicy: Default
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: nodeplane.io/provider, operator: DoesNotExist}]
      tolerations:
        - operator: Exists
      containers:
        - name: containerd
          image: nodeplane
          command: [sh, /etc/nodeplane-runtime/start-runtime]
          env:
            # Where the host keeps containerd, its shim, runc and iptables.
            - {name: PATH, value: "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
          securityContext:
            privileged: true
            readOnlyRootFilesystem: true
          # This is the second Node's capacity. The scheduler takes it off the machine's own Node.
          resources:
            requests: {cpu: 500m, memory: 1Gi, ephemeral-storage: 1Gi}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /etc/nodeplane-runtime, readOnly: true}
            - {name: sockets, mountPath: /run/nodeplane}
      volumes:
        - name: config
          configMap: {name: nodeplane-runtime}
        - name: sockets
          hostPath: {path: /run/nodeplane, type: DirectoryOrCreate}
