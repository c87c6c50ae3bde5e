# A Service for --services-dir. With no API server to allocate a cluster IP, the file gives one.
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  type: NodePort
  clusterIP: 10.96.0.80
  ports:
    - name: http
      port: 80
      nodePort: 30080
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: web-1
  labels:
    kubernetes.io/service-name: web
addressType: IPv4
ports:
  - name: http
    port: 8080
endpoints:
  - addresses: [10.244.0.11]
  - addresses: [10.244.0.12]
  - addresses: [10.244.0.13]
