{{- if .Values.monitoring.dashboard.enabled -}}
{{- $name := printf "%s/%s" .Release.Namespace (include "singable.fullname" .) -}}
{{- $file := .Files.Get "files/dashboard.yaml"
  | replace "$gateway" (include "singable.series" (list . "gateway"))
  | replace "$triton" (include "singable.series" (list . "triton"))
  | fromYaml -}}
{{- $source := dict "type" "prometheus" "uid" "${datasource}" -}}

{{- $panels := list -}}
{{- $y := 0 -}}
{{- range $row := $file.rows -}}
{{- if or (not $row.gpuOnly) (ne $.Values.models.target "cpu") -}}
{{- $panels = append $panels (dict "id" (add1 (len $panels)) "type" "row" "title" $row.title "gridPos" (dict "x" 0 "y" $y "w" 24 "h" 1)) -}}
{{- $type := $row.type | default "timeseries" -}}
{{- $width := div 24 (len $row.panels) -}}
{{- $height := ternary 4 8 (eq $type "stat") -}}
{{- range $column, $panel := $row.panels -}}
{{- $targets := list -}}
{{- range $legend, $query := $panel.queries -}}
{{- $targets = append $targets (dict "refId" (printf "%c" (add 65 (len $targets))) "expr" $query "legendFormat" $legend "instant" (eq $type "stat")) -}}
{{- end -}}
{{- $field := dict "unit" $panel.unit "min" 0 "color" (dict "mode" "palette-classic") -}}
{{- if $panel.stacked -}}
{{- $_ := set $field "custom" (dict "fillOpacity" 40 "stacking" (dict "mode" "normal")) -}}
{{- end -}}
{{- $panels = append $panels (dict
  "id" (add1 (len $panels))
  "type" $type
  "title" $panel.title
  "description" ($panel.description | default "")
  "datasource" $source
  "targets" $targets
  "fieldConfig" (dict "defaults" $field "overrides" list)
  "gridPos" (dict "x" (mul $column $width) "y" (add1 $y) "w" $width "h" $height)) -}}
{{- end -}}
{{- $y = add $y 1 $height -}}
{{- end -}}
{{- end -}}

{{- $dashboard := dict
  "uid" (printf "singable-%s" (sha256sum $name | trunc 12))
  "title" (printf "Singable (%s)" $name)
  "tags" (list "singable")
  "schemaVersion" 39
  "graphTooltip" 1
  "refresh" "30s"
  "time" (dict "from" "now-3h" "to" "now")
  "templating" (dict "list" (list (dict "name" "datasource" "label" "Prometheus" "type" "datasource" "query" "prometheus")))
  "panels" $panels -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "singable.metadata" (list . "dashboard") | nindent 2 }}
    {{- with .Values.monitoring.dashboard.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
data:
  {{ replace "/" "-" $name }}.json: {{ toJson $dashboard | quote }}
{{- end }}
