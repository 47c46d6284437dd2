{{- define "singable.migratePod" -}}
{{- $jobs := .Values.jobs -}}
metadata:
  {{- include "singable.podMetadata" (list . "migrate" $jobs) | nindent 2 }}
spec:
  {{- include "singable.podSpec" (list . $jobs) | nindent 2 }}
  serviceAccountName: {{ include "singable.hookServiceAccountName" . }}
  restartPolicy: Never
  containers:
    - name: migrate
      {{- include "singable.container" (list . "singable") | nindent 6 }}
      command: [singable, migrate]
      env:
        {{- include "singable.env" (list . $jobs (include "singable.catalogueVariables" .)) | nindent 8 }}
      resources:
        {{- toYaml $jobs.resources | nindent 8 }}
      volumeMounts:
        {{- include "singable.mounts" (list . "tmp") | nindent 8 }}
  volumes:
    - name: tmp
      emptyDir: {}
    {{- with .Values.extraVolumes }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end -}}

{{- /* Not on a rollback: a migration leaves the previous release able to run. */ -}}
{{- include "singable.job" (dict
  "root" .
  "component" "migrate"
  "hooks" "pre-install,pre-upgrade"
  "egress" "postgres"
  "template" (include "singable.migratePod" .)) }}
