{{- $triton := .Values.triton -}}
{{- $component := list . "triton" -}}
{{- $workload := append $component $triton -}}
{{- $tlsSecret := include "singable.tlsSecret" $component -}}
{{- $withoutSharedEnv := dict "Values" dict -}}

{{- /* Triton refuses calls from the moment of SIGTERM. So it serves on until DNS has dropped it,
and every connection has come of age and looked the name up again. */ -}}
{{- $leaveSeconds := add 35 (mulf $triton.connectionAgeSeconds 1.1 | ceil) -}}
{{- $exitSeconds := 30 -}}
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
      {{- include "singable.podSpec" (list . $triton) | nindent 6 }}
      {{- include "singable.spread" $workload | nindent 6 }}
      serviceAccountName: {{ include "singable.serviceAccountName" . }}
      terminationGracePeriodSeconds: {{ add $leaveSeconds $exitSeconds 10 }}
      initContainers:
        - {{ include "singable.awaitModels" $component | indent 10 | trim }}
      containers:
        - name: triton
          {{- include "singable.container" $component | nindent 10 }}
          args: {{- /* The image's entrypoint fits CUDA to the node's driver. */}}
            - tritonserver
            - --model-repository={{ include "singable.bundle" . }}/triton
            - --disable-auto-complete-config
            {{- range list "http" "grpc" "metrics" }}
            - {{ printf "--%s-address=%s" . $triton.host | quote }}
            {{- end }}
            - --grpc-max-connection-age={{ mul $triton.connectionAgeSeconds 1000 }}
            {{- if $tlsSecret }}
            - --grpc-use-ssl=true
            - --grpc-server-cert=/secrets/tls.crt
            - --grpc-server-key=/secrets/tls.key
            {{- end }}
            - --exit-timeout-secs={{ $exitSeconds }}
            - --log-format=ISO8601
            {{- if eq .Values.models.target "cpu" }}
            - --backend-config=onnxruntime,enable-global-threadpool=1
            - --backend-config=onnxruntime,intra_op_thread_count=$(SINGABLE_THREADS)
            - --backend-config=onnxruntime,inter_op_thread_count=1
            {{- end }}
            {{- with $triton.extraArgs }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          env:
            {{- include "singable.env" (list $withoutSharedEnv $triton (include "singable.threadVariables" .)) | nindent 12 }}
          ports:
            - { name: http, containerPort: 8000 }
            - { name: grpc, containerPort: 8001 }
            - { name: metrics, containerPort: 8002 }
          startupProbe: {{- /* It listens only once its models are loaded and warm. */}}
            httpGet: { port: http, path: /v2/health/live }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          livenessProbe: {{- /* Ready, not live: a Python model that has died stays dead. */}}
            httpGet: { port: http, path: /v2/health/ready }
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 4
          readinessProbe: {{- /* Kubernetes' gRPC probes speak no TLS. */}}
            httpGet: { port: http, path: /v2/health/ready }
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 2
          lifecycle:
            preStop:
              sleep: { seconds: {{ $leaveSeconds }} }
          resources:
            {{- toYaml $triton.resources | nindent 12 }}
          volumeMounts:
            - { name: models, mountPath: /models, readOnly: true }
            - { name: tmp, mountPath: /tmp }
            - { name: shared-memory, mountPath: /dev/shm }
            - { name: secrets, mountPath: /secrets }
      volumes:
        - {{ include "singable.modelsVolume" . | indent 10 | trim }}
        - name: tmp
          emptyDir: {}
        - name: shared-memory {{- /* Its Python models get their tensors through it. */}}
          emptyDir: { medium: Memory, sizeLimit: {{ $triton.sharedMemory }} }
        - name: secrets
          projected:
            defaultMode: 0440
            sources:
              {{- with $tlsSecret }}
              - secret:
                  name: {{ quote . }}
                  items: [{ key: tls.crt, path: tls.crt }, { key: tls.key, path: tls.key }]
              {{- end }}
---
{{ include "singable.autoscaler" (concat $component (list "pod:singable_triton_waiting:rate2m" $triton.autoscaling.waitingRequests)) }}
---
{{ include "singable.disruptionBudget" $component }}
