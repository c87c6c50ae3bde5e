# A UDP Service, with a plain Endpoints object in place of a slice.
apiVersion: v1
kind: Service
metadata: {name: dns, namespace: kube-system}
spec:
  clusterIP: 10.96.0.10
  ports: [{port: 53, protocol: UDP}]
---
apiVersion: v1
kind: Endpoints
metadata: {name: dns, namespace: kube-system}
subsets:
  - addresses: [{ip: 10.244.0.11}]
    ports: [{port: 5353, protocol: UDP}]
