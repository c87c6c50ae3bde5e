apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nodeplane
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: nodeplane # Not k8s-app, which kube-proxy's pods have too.
  minReadySeconds: 10
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1 # The next pod prepares beside the last, and shares its health ports. So no port is declared below.
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nodeplane
        k8s-app: kube-proxy # What stock monitoring selects.
      annotations:
        kubectl.kubernetes.io/default-container: nodeplane
    spec:
      serviceAccountName: nodeplane
      priorityClassName: system-node-critical
      hostNetwork: true
      dnsPolicy: Default # The cluster's DNS is behind a Service.
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      # A virtual Node has no network of its own to program.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: nodeplane.io/provider, operator: DoesNotExist}]
      tolerations:
        - operator: Exists
      initContainers:
        # Only a privileged container can write sysctls and load modules. This one does, and ends.
        - name: set-up
          image: nodeplane
          args:
            - --init-only
            - --config=/etc/nodeplane/config.yaml
          securityContext:
            privileged: true
            readOnlyRootFilesystem: true
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          volumeMounts:
            - {name: config, mountPath: /etc/nodeplane, readOnly: true}
            - {name: modules, mountPath: /lib/modules, readOnly: true}
            - {name: xtables-lock, mountPath: /run/xtables.lock}
      containers:
        - name: nodeplane
          image: nodeplane
          args:
            - --config=/etc/nodeplane/config.yaml
            - --hostname-override=$(NODE_NAME)
            - --ready-file=/run/ready/ready
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            # The kubelet would give the cluster IP of the Service "kubernetes", which works only once a proxy runs.
            - name: KUBERNETES_SERVICE_HOST
              valueFrom:
                configMapKeyRef: {name: nodeplane-api-server, key: host}
            - name: KUBERNETES_SERVICE_PORT
              valueFrom:
                configMapKeyRef: {name: nodeplane-api-server, key: port}
          # During an update, a probe of a port could be answered by the other pod.
          readinessProbe:
            exec:
              command: [busybox, test, -e, /run/ready/ready]
            periodSeconds: 5
            timeoutSeconds: 5
          # /healthz is for load balancers. It also fails while a node is being removed, which no restart would help.
          livenessProbe:
            httpGet: {path: /livez, port: 10256}
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 12 # A cold start with 50,000 Services takes most of a minute.
          securityContext:
            capabilities:
              drop: [ALL]
              add: [NET_ADMIN, NET_RAW] # The legacy iptables tools need the second.
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
          # For 5,000 Services; see docs/install.md. There is no limit, as a proxy that is killed leaves stale rules.
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /etc/nodeplane, readOnly: true}
            - {name: modules, mountPath: /lib/modules, readOnly: true}
            - {name: xtables-lock, mountPath: /run/xtables.lock}
            - {name: ready, mountPath: /run/ready}
      volumes:
        - name: ready
          emptyDir: {}
        - name: config
          configMap: {name: nodeplane}
        - name: modules
          hostPath: {path: /lib/modules}
        # Every user of the legacy tools on the node must lock the same file.
        - name: xtables-lock
          hostPath: {path: /run/xtables.lock, type: FileOrCreate}
