kind: EndpointSlice
metadata: {name: a, labels: {kubernetes.io/service-name: web}}
addressType: IPv4
ports: [{port: 80}]
endpoints: [{addresses: [10.1.0.1], conditions: {ready: yes}, hints: {forZones: [{name: z}]}}]
--- # A comment
{"kind": "Node", "metadata": {"name": "a"}, "spec": {"podCIDRs": ["10.1.0.0/24"]},
 "status": {"addresses": [{"type": "InternalIP", "address": "1.2.3.4"}]}, "x": "\u00e9\U0001F600\x41"}
