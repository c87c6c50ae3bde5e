apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nodeplane
  namespace: kube-system
spec:
  updateStrategy:
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0} # Two agents cannot share the pods' folders.
  template:
    spec:
      hostPID: true # A pod's network counters are read through its processes.
      containers:
        - name: nodeplane
          args:
            - --config=/etc/nodeplane/config.yaml
            - --hostname-override=$(NODE_NAME)
            - --ready-file=/run/ready/ready
            - --pod-agent
            - --second-node=$(NODE_NAME)-plane
            - --node-ip=$(NODE_IPS)
            - --node-capacity=cpu=$(CPU),memory=$(MEMORY),ephemeral-storage=$(STORAGE)
            - --kubelet-config=/etc/nodeplane-agent/kubelet.yaml
            - --root-dir=/var/lib/nodeplane/agent
          env:
            - name: NODE_IPS
              valueFrom:
                fieldRef: {fieldPath: status.hostIPs}
            - {name: CPU, value: from runtime.yaml}
            - {name: MEMORY, value: from runtime.yaml}
            - {name: STORAGE, value: from runtime.yaml}
          # The agent mounts its pods' volumes, and only a privileged container's mounts can reach the host.
          securityContext:
            $patch: replace
            privileged: true
            readOnlyRootFilesystem: true
          resources:
            requests: {memory: 192Mi}
          volumeMounts:
            - {name: agent-config, mountPath: /etc/nodeplane-agent, readOnly: true}
            - {name: client-ca, mountPath: /etc/nodeplane-client-ca, readOnly: true}
            - {name: data, mountPath: /var/lib/nodeplane, mountPropagation: Bidirectional}
            - {name: sockets, mountPath: /run/nodeplane}
            - {name: cgroups, mountPath: /sys/fs/cgroup}
      volumes:
        - name: agent-config
          configMap: {name: nodeplane-agent}
        # The API server keeps the cluster's client CA here. It signs the certificate that kubectl logs arrives with.
        - name: client-ca
          configMap:
            name: extension-apiserver-authentication
            items: [{key: client-ca-file, path: ca.crt}]
        - name: data
          hostPath: {path: /var/lib/nodeplane, type: DirectoryOrCreate}
        - name: sockets
          hostPath: {path: /run/nodeplane, type: DirectoryOrCreate}
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup}
