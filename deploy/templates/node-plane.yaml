{{- if .Values.nodePlane.enabled }}
{{- if ne .Release.Namespace "kube-system" }}
  {{- fail "nodePlane needs the namespace kube-system, where the cluster keeps its client CA" }}
{{- end }}
{{- $runtime := .Files.Get "overlays/node-plane/runtime.yaml" | fromYaml }}
{{- $pod := $runtime.spec.template.spec }}
{{- $_ := set (first $pod.containers).resources "requests" (include "nodeplane.capacity" . | fromYaml) }}
{{- $files := dict }}
{{- range list "start-runtime" "containerd.toml" "cni.template" }}
  {{- $_ := set $files . ($.Files.Get (print "overlays/node-plane/" .)) }}
{{- end }}
{{- with .Values.nodePlane.containerdConfig }}
  {{- $_ := set $files "containerd.toml" . }}
{{- end }}
{{- include "nodeplane.mountedConfigMap" (list $pod "nodeplane-runtime" $files) }}
{{- include "nodeplane.object" (list . $runtime) }}
{{- range .Files.Get "overlays/node-plane/approver.yaml" | splitList "\n---\n" }}
  {{- include "nodeplane.object" (list $ (fromYaml .)) }}
{{- end }}
{{- end }}
