kind: Pod
metadata: {name: etcd, labels: {a: b}}
spec:
  containers:
  - name: main
    image: etcd:3
    args:
    - |
      text
    env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
    ports: [{containerPort: 80}]
    livenessProbe: {httpGet: {port: 2381}}
    resources: {limits: {cpu: 100m, memory: 1e9}}
    volumeMounts: [{name: v, mountPath: /v}]
  volumes: [{name: v, emptyDir: {sizeLimit: 1Gi}}]
