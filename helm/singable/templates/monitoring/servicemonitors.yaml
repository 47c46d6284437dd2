{{- if .Values.monitoring.serviceMonitors.enabled -}}
{{- range $name, $port := dict "gateway" "http" "triton" "metrics" }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "singable.metadata" (list $ $name) | nindent 2 }}
    {{- with $.Values.monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "singable.selector" (list $ $name) | nindent 6 }}
  endpoints:
    - port: {{ $port }}
      path: /metrics
      interval: {{ $.Values.monitoring.serviceMonitors.interval }}
{{- end }}
{{- end }}
