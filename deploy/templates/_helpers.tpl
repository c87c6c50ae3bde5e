{{- define "nodeplane.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* The name of a ConfigMap has a hash of its content, so that an edit rolls out one node at a time. Takes a name and the data. */}}
{{- define "nodeplane.hashedName" -}}
{{ index . 0 }}-{{ index . 1 | toJson | sha256sum | trunc 10 }}
{{- end }}

{{- define "nodeplane.configMap" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "nodeplane.hashedName" . }}
data: {{ index . 1 | toJson }}
{{- end }}

{{/* Prints an object of the kustomization's, with the release's namespace and image. Takes the root and the object. */}}
{{- define "nodeplane.object" }}
{{- $root := index . 0 }}
{{- $object := index . 1 }}
{{- range $object.subjects }}
  {{- $_ := set . "namespace" $root.Release.Namespace }}
{{- end }}
{{- with dig "spec" "template" "spec" nil $object }}
  {{- $pod := . }}
  {{- range concat $pod.containers ($pod.initContainers | default list) }}
    {{- $_ := set . "image" (include "nodeplane.image" $root) }}
  {{- end }}
  {{- range $root.Values.image.pullSecrets }}
    {{- $_ := set $pod "imagePullSecrets" (append ($pod.imagePullSecrets | default list) (dict "name" .)) }}
  {{- end }}
  {{- if and $root.Values.canary (eq $object.kind "DaemonSet") }}
    {{- $_ := set $pod.nodeSelector "nodeplane.io/canary" "true" }}
  {{- end }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}

{{/* Points a pod's volume at a ConfigMap with this content, and prints that. Takes the pod's spec, a name and the data. */}}
{{- define "nodeplane.mountedConfigMap" }}
{{- $map := rest . }}
{{- range (first .).volumes }}
  {{- if eq (dig "configMap" "name" "" .) (first $map) }}
    {{- $_ := set .configMap "name" (include "nodeplane.hashedName" $map) }}
  {{- end }}
{{- end }}
{{- include "nodeplane.configMap" $map }}
{{- end }}

{{/* The requests of the runtime's pod, which are the second Node's capacity. */}}
{{- define "nodeplane.capacity" }}
{{- $runtime := .Files.Get "overlays/node-plane/runtime.yaml" | fromYaml }}
{{- mergeOverwrite (first $runtime.spec.template.spec.containers).resources.requests .Values.nodePlane.capacity | toYaml }}
{{- end }}

{{/* Lays overlays/node-plane/agent.yaml over the DaemonSet, as kustomize does. Takes the root and the DaemonSet. */}}
{{- define "nodeplane.addAgent" }}
{{- $root := index . 0 }}
{{- $set := index . 1 }}
{{- $pod := $set.spec.template.spec }}
{{- $proxy := first $pod.containers }}
{{- $patch := $root.Files.Get "overlays/node-plane/agent.yaml" | fromYaml }}
{{- $agent := first $patch.spec.template.spec.containers }}
{{- $capacity := include "nodeplane.capacity" $root | fromYaml }}
{{- range $agent.env }}
  {{- $resource := get (dict "CPU" "cpu" "MEMORY" "memory" "STORAGE" "ephemeral-storage") .name }}
  {{- if $resource }}
    {{- $_ := set . "value" (get $capacity $resource | toString) }}
  {{- end }}
{{- end }}
{{- $_ := set $set.spec "updateStrategy" $patch.spec.updateStrategy }}
{{- $_ = set $pod "hostPID" $patch.spec.template.spec.hostPID }}
{{- $_ = set $pod "volumes" (concat $patch.spec.template.spec.volumes $pod.volumes) }}
{{- $_ = set $proxy "args" $agent.args }}
{{- $_ = set $proxy "env" (concat $agent.env $proxy.env) }}
{{- $_ = set $proxy "volumeMounts" (concat $agent.volumeMounts $proxy.volumeMounts) }}
{{- $_ = set $proxy "securityContext" (omit $agent.securityContext "$patch") }}
{{- $_ = mergeOverwrite $proxy.resources $agent.resources }}
{{- $kubelet := mergeOverwrite ($root.Files.Get "overlays/node-plane/kubelet.yaml" | fromYaml) $root.Values.nodePlane.kubelet }}
{{- include "nodeplane.mountedConfigMap" (list $pod "nodeplane-agent" (dict "kubelet.yaml" (toYaml $kubelet))) }}
{{- end }}
