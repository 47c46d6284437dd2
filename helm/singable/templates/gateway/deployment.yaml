{{- define "singable.gatewayVariables" -}}
{{ include "singable.engineVariables" . }}
{{ include "singable.threadVariables" . }}
{{- if include "singable.tlsSecret" (list . "gateway") }}
SINGABLE_TLS_CERT: /secrets/tls.crt
SINGABLE_TLS_KEY: /secrets/tls.key
{{- else }}
SINGABLE_ALLOW_PLAINTEXT: "true"
{{- end }}
{{- with .Values.gateway }}
SINGABLE_HOST: {{ quote .host }}
SINGABLE_PORT: "50051"
SINGABLE_HTTP_PORT: "8080"
SINGABLE_DEVICE: {{ .device }}
SINGABLE_INDEX_BUDGET_GB: {{ quote .indexBudgetGb }}
SINGABLE_REVIEW_PAGE: {{ quote .reviewPage }}
SINGABLE_WITHHOLD_LYRICS: {{ quote .withholdLyrics }}
SINGABLE_MAX_AUDIO_BYTES: {{ mul .maxAudioMegabytes 1000000 | quote }}
SINGABLE_MAX_CONNECTION_AGE_SECONDS: {{ int .connectionAgeSeconds | quote }}
SINGABLE_DRAIN_DELAY_SECONDS: {{ int .drainDelaySeconds | quote }}
SINGABLE_DRAIN_SECONDS: {{ int .drainSeconds | quote }}
{{- range $name, $lane := .lanes }}
SINGABLE_{{ upper $name }}_WORKERS: {{ int $lane.workers | quote }}
SINGABLE_{{ upper $name }}_QUEUE: {{ int $lane.queue | quote }}
{{- end }}
{{- if .apiKeys.secretName }}
SINGABLE_API_KEYS_FILE: /secrets/keys
{{- end }}
{{- if .tls.clientCaSecretName }}
SINGABLE_TLS_CLIENT_CA: /secrets/client-ca.crt
{{- end }}
{{- if .allowUnauthenticated }}
SINGABLE_ALLOW_UNAUTHENTICATED: "true"
{{- end }}
{{- end }}
{{- end -}}

{{- $gateway := .Values.gateway -}}
{{- $component := list . "gateway" -}}
{{- $workload := append $component $gateway -}}
{{- $tlsSecret := include "singable.tlsSecret" $component -}}

{{- /* A full emptyDir evicts its pod, so each is sized for the most that the gateway can write:
two recordings for each place in the audio lane, a request's body for each place in any lane, and
the index twice over while it is merged. */ -}}
{{- $uploads := mul 2 $gateway.maxAudioMegabytes (add $gateway.lanes.audio.workers $gateway.lanes.audio.queue) -}}
{{- $tmpMegabytes := add $uploads 1000 -}}
{{- range $gateway.lanes }}{{ $tmpMegabytes = add $tmpMegabytes (mul 10 (add .workers .queue)) }}{{ end -}}
{{- $cacheMegabytes := add (mulf $gateway.indexBudgetGb 2000 | int) 4000 -}}
{{- $disk := dict "requests" (dict "ephemeral-storage" (printf "%dM" (add $tmpMegabytes $cacheMegabytes))) -}}

{{- /* Kubernetes' gRPC probes speak no TLS. */ -}}
{{- $alive := dict "grpc" (dict "port" 50051 "service" "liveness") -}}
{{- $ready := dict "grpc" (dict "port" 50051) -}}
{{- if $tlsSecret -}}
{{- $alive = dict "httpGet" (dict "port" "http" "path" "/healthz") -}}
{{- $ready = dict "httpGet" (dict "port" "http" "path" "/readyz") -}}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "singable.metadata" $component | nindent 2 }}
spec:
  {{- include "singable.rollout" $workload | nindent 2 }}
  template:
    metadata:
      {{- include "singable.podMetadata" $workload | nindent 6 }}
    spec:
      {{- include "singable.podSpec" (list . $gateway) | nindent 6 }}
      {{- include "singable.spread" $workload | nindent 6 }}
      serviceAccountName: {{ include "singable.serviceAccountName" . }}
      terminationGracePeriodSeconds: {{ add $gateway.drainDelaySeconds $gateway.drainSeconds 15 }}
      initContainers:
        - {{ include "singable.awaitModels" (list . "singable") | indent 10 | trim }}
      containers:
        - name: gateway
          {{- include "singable.container" (list . "singable") | nindent 10 }}
          command: [singable, serve]
          env:
            {{- include "singable.env" (list . $gateway (include "singable.gatewayVariables" .)) | nindent 12 }}
          ports:
            - { name: grpc, containerPort: 50051 }
            - { name: http, containerPort: 8080 }
          startupProbe:
            {{- toYaml $alive | nindent 12 }}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          livenessProbe:
            {{- toYaml $alive | nindent 12 }}
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 4
          readinessProbe:
            {{- toYaml $ready | nindent 12 }}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 2
          resources:
            {{- merge (deepCopy $gateway.resources) $disk | toYaml | nindent 12 }}
          volumeMounts:
            {{- include "singable.mounts" (list . "tmp" "cache" "secrets" "triton-ca") | nindent 12 }}
      volumes:
        - {{ include "singable.modelsVolume" . | indent 10 | trim }}
        - {{ include "singable.tritonCaVolume" . | indent 10 | trim }}
        - name: tmp
          emptyDir: { sizeLimit: {{ $tmpMegabytes }}M }
        - name: cache
          emptyDir: { sizeLimit: {{ $cacheMegabytes }}M }
        - name: secrets {{- /* Files, not variables, so that a change needs no restart. */}}
          projected:
            defaultMode: 0440
            sources:
              {{- with $gateway.apiKeys.secretName }}
              - secret:
                  name: {{ quote . }}
                  items: [{ key: {{ quote $gateway.apiKeys.key }}, path: keys }]
              {{- end }}
              {{- with $tlsSecret }}
              - secret:
                  name: {{ quote . }}
                  items: [{ key: tls.crt, path: tls.crt }, { key: tls.key, path: tls.key }]
              {{- end }}
              {{- with $gateway.tls.clientCaSecretName }}
              - secret:
                  name: {{ quote . }}
                  items: [{ key: ca.crt, path: client-ca.crt }]
              {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
---
{{ include "singable.autoscaler" (concat $component (list "pod:singable_lane_fill:max" $gateway.autoscaling.laneFill)) }}
---
{{ include "singable.disruptionBudget" $component }}
