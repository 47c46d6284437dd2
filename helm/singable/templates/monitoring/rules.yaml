{{- $settings := .Values.monitoring.rules -}}
{{- if $settings.enabled -}}
{{- $file := .Files.Get "files/rules.yaml"
  | replace "$gateway" (include "singable.series" (list . "gateway"))
  | replace "$triton" (include "singable.series" (list . "triton"))
  | replace "$failedShare" (toString $settings.failedShare)
  | replace "$refusedShare" (toString $settings.refusedShare)
  | replace "$identifySeconds" (toString $settings.identifySeconds)
  | fromYaml -}}
{{- $whose := dict "namespace" .Release.Namespace "service" (include "singable.fullname" .) -}}
{{- $alerts := list -}}
{{- $unknown := $settings.disabled -}}
{{- range $file.alerts -}}
{{- $unknown = without $unknown .alert -}}
{{- if not (has .alert $settings.disabled) -}}
{{- $alerts = append $alerts (set . "labels" (merge dict $settings.alertLabels .labels $whose)) -}}
{{- end -}}
{{- end -}}
{{- with $unknown }}{{ fail (printf "monitoring.rules.disabled: no alert is named %s" (first .)) }}{{ end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "singable.metadata" (list . "rules") | nindent 2 }}
    {{- with .Values.monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    - name: singable.records
      interval: 15s
      rules:
        {{- toYaml $file.records | nindent 8 }}
    - name: singable.alerts
      rules:
        {{- toYaml $alerts | nindent 8 }}
{{- end }}
