{{- $set := .Files.Get "base/daemonset.yaml" | fromYaml }}
{{- $pod := $set.spec.template.spec }}
{{- $proxy := first $pod.containers }}
{{- if .Values.nodePlane.enabled }}
  {{- include "nodeplane.addAgent" (list . $set) }}
{{- end }}
{{- if ne .Values.mode "iptables" }}
  {{- range concat $pod.initContainers $pod.containers }}
    {{- $_ := set . "args" (append .args (printf "--proxy-mode=%s" $.Values.mode)) }}
  {{- end }}
{{- end }}
{{- $_ := set $proxy "args" (concat $proxy.args .Values.extraArgs) }}
{{- $_ = mergeOverwrite $proxy.resources .Values.resources }}

{{- /* The address stands in the pod, so that a change rolls out too. */}}
{{- $host := required "set apiServer.host to the address at which nodes reach the API server" .Values.apiServer.host }}
{{- $address := dict "host" $host "port" (toString .Values.apiServer.port) }}
{{- range $proxy.env }}
  {{- $key := dig "valueFrom" "configMapKeyRef" "key" "" . }}
  {{- if $key }}
    {{- $_ := set (unset . "valueFrom") "value" (get $address $key) }}
  {{- end }}
{{- end }}

{{- $config := mergeOverwrite (.Files.Get "base/config.yaml" | fromYaml) .Values.config }}
{{- include "nodeplane.mountedConfigMap" (list $pod "nodeplane" (dict "config.yaml" (toYaml $config))) }}
{{- include "nodeplane.object" (list . $set) }}

{{- range .Files.Get "base/rbac.yaml" | splitList "\n---\n" }}
  {{- $object := fromYaml . }}
  {{- if and $object.rules (eq $.Values.mode "nftables") }}
    {{- $rule := dict "apiGroups" (list "networking.k8s.io") "resources" (list "servicecidrs") "verbs" (list "list" "watch") }}
    {{- $_ := set $object "rules" (append $object.rules $rule) }}
  {{- end }}
  {{- if and $object.rules $.Values.nodePlane.enabled }}
    {{- $rule := dict "apiGroups" (list "certificates.k8s.io") "resources" (list "certificatesigningrequests") "verbs" (list "create" "get") }}
    {{- $_ := set $object "rules" (append $object.rules $rule) }}
  {{- end }}
  {{- include "nodeplane.object" (list $ $object) }}
{{- end }}
