{{- define "singable.reindexVariables" -}}
{{ include "singable.engineVariables" . }}
{{ include "singable.threadVariables" . }}
SINGABLE_INDEX_BUDGET_GB: "0" {{- /* It searches nothing, so it needs no mirror. */}}
{{- end -}}

{{- $jobs := .Values.jobs -}}
{{- $variables := include "singable.reindexVariables" . -}}
{{- range $step, $options := dict "prepare" (list "--prepare") "switch" list "undo" (list "--undo") "prune" (list "--prune") }}
---
# Never scheduled: a pattern for `kubectl create job --from`, so that no upgrade or rollback runs it.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ include "singable.name" (list $ "reindex") }}-{{ $step }}
  namespace: {{ quote $.Release.Namespace }}
  labels:
    {{- include "singable.labels" (list $ "reindex") | nindent 4 }}
spec:
  suspend: true
  schedule: "@yearly"
  jobTemplate:
    spec:
      template:
        metadata:
          {{- include "singable.podMetadata" (list $ "reindex" $jobs) | nindent 10 }}
        spec:
          {{- include "singable.podSpec" (list $ $jobs) | nindent 10 }}
          serviceAccountName: {{ include "singable.serviceAccountName" $ }}
          restartPolicy: Never
          containers:
            - name: reindex
              {{- include "singable.container" (list $ "singable") | nindent 14 }}
              command: {{ concat (list "singable" "reindex") $options | toJson }}
              env:
                {{- include "singable.env" (list $ $jobs $variables) | nindent 16 }}
              resources:
                {{- toYaml $jobs.resources | nindent 16 }}
              volumeMounts:
                {{- include "singable.mounts" (list $ "tmp" "cache" "triton-ca") | nindent 16 }}
          volumes:
            - {{ include "singable.tritonCaVolume" $ | indent 14 | trim }}
            - name: tmp
              emptyDir: {}
            - name: cache
              emptyDir: {}
            {{- with $.Values.extraVolumes }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
{{- end }}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "singable.metadata" (list . "reindex") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "singable.selector" (list . "reindex") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- include "singable.egress" (list . "postgres" "triton") | nindent 2 }}
{{- end }}
