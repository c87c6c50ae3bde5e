{{- if .Values.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: nodeplane
  labels: {{ toJson .Values.podMonitor.labels }}
spec:
  jobLabel: k8s-app
  selector:
    matchLabels: {app.kubernetes.io/name: nodeplane}
  podMetricsEndpoints:
    # The pod declares no port, or the scheduler would not put the next one beside it.
    - relabelings:
        - {action: keep, sourceLabels: [__meta_kubernetes_pod_container_name], regex: nodeplane}
        - {sourceLabels: [__meta_kubernetes_pod_ip], regex: "([^:]+)", replacement: "$1:10249", targetLabel: __address__}
        - {sourceLabels: [__meta_kubernetes_pod_ip], regex: "(.*:.*)", replacement: "[$1]:10249", targetLabel: __address__}
        - {sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
{{- end }}
{{- if .Values.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: nodeplane
  labels: {{ toJson .Values.alerts.labels }}
spec: {{ .Files.Get "alerts/rules.yaml" | fromYaml | toJson }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: nodeplane-dashboard
  labels: {{ toJson .Values.dashboard.labels }}
data:
  nodeplane.json: {{ .Files.Get "dashboards/nodeplane.json" | toJson }}
{{- end }}
