kind: List
items:
- kind: Service
  metadata: &name {name: web, creationTimestamp: "2026-01-01T00:00:00Z", annotations: {nodeplane.io/weight: "2"}}
  spec:
    type: LoadBalancer
    clusterIPs: [10.96.0.1, "fd00::1"]
    externalTrafficPolicy: Local
    healthCheckNodePort: 30001
    loadBalancerSourceRanges: [10.0.0.0/8]
    sessionAffinity: ClientIP
    sessionAffinityConfig: {clientIP: {timeoutSeconds: 5}}
    ports: [&port {name: a, port: 80}, {<<: *port, name: b, protocol: UDP}]
  status: {loadBalancer: {ingress: [{ip: 1.2.3.4, ipMode: VIP}]}}
- {kind: Endpoints, metadata: *name, subsets: [{addresses: [{ip: 10.1.0.1}], ports: [*port]}]}
