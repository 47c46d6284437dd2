{{- /* The mistakes that values.schema.json cannot explain. */ -}}
{{- with .Values.gateway -}}
{{- if not (or .apiKeys.secretName .tls.clientCaSecretName .allowUnauthenticated) -}}
{{- fail "anyone could read and change the catalogue: set gateway.apiKeys.secretName, gateway.tls.clientCaSecretName or gateway.allowUnauthenticated" -}}
{{- end -}}
{{- if and .tls.clientCaSecretName (not (include "singable.tlsSecret" (list $ "gateway"))) -}}
{{- fail "with encryptedByMesh, gateway.tls.clientCaSecretName needs gateway.tls.secretName" -}}
{{- end -}}
{{- end -}}

{{- $needsGpu := dict
  "triton" (ne .Values.models.target "cpu")
  "gateway" (eq .Values.gateway.device "cuda")
  "bulk" (and .Values.bulk.enabled (eq .Values.bulk.device "cuda")) -}}
{{- range $name, $needed := $needsGpu -}}
{{- if and $needed (eq (include "singable.accelerators" (get $.Values $name)) "{}") -}}
{{- fail (printf "%s is set to run on a GPU, and %s.resources.limits asks for none: see values-gpu.yaml" $name $name) -}}
{{- end -}}
{{- end -}}

{{- range $name, $queue := dict "gateway" "laneFill" "triton" "waitingRequests" -}}
{{- $scaling := (get $.Values $name).autoscaling -}}
{{- if and $scaling.enabled (not (or $scaling.cpuPercent (get $scaling $queue))) -}}
{{- fail (printf "%s.autoscaling needs cpuPercent or %s" $name $queue) -}}
{{- end -}}
{{- if and $scaling.enabled (get $scaling $queue) (not $.Values.monitoring.rules.enabled) -}}
{{- fail (printf "%s.autoscaling.%s is recorded by a rule: set monitoring.rules.enabled, or scale on cpuPercent alone" $name $queue) -}}
{{- end -}}
{{- end -}}

{{- if and .Values.bulk.enabled (not .Values.bulk.command) -}}
{{- fail "bulk.enabled needs bulk.command, such as: add s3://BUCKET/manifest.parquet" -}}
{{- end -}}
{{- $command := trim .Values.bulk.command -}}
{{- $toFile := and (regexMatch `\s--output[=\s]+\S` $command) (not (regexMatch `\s--output[=\s]+["']?(-|/dev/|/proc/)` $command)) -}}
{{- if and .Values.bulk.enabled (hasPrefix "identify" $command) (not $toFile) -}}
{{- fail "the answers of `identify` hold lyrics, which must not reach the job's log: add --output s3://BUCKET/answers.jsonl to bulk.command" -}}
{{- end -}}
