{{- $component := list . "gateway" -}}
{{- $protocol := ternary "grpc" "tls" (empty (include "singable.tlsSecret" $component)) -}}
# For gRPC clients, which balance their calls over every address of this name.
apiVersion: v1
kind: Service
metadata:
  {{- include "singable.metadata" $component | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "singable.selector" $component | nindent 4 }}
  ports:
    - { name: grpc, port: 50051, appProtocol: {{ $protocol }} }
    - { name: http, port: 8080, appProtocol: http }
---
# For proxies and balancers. It ties a plain channel to one pod for connectionAgeSeconds.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "singable.fullname" . }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "singable.labels" (list . "front") | nindent 4 }}
  {{- with .Values.gateway.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.gateway.service.type }}
  selector:
    {{- include "singable.selector" $component | nindent 4 }}
  ports:
    - { name: grpc, port: 50051, appProtocol: {{ $protocol }} }
    {{- if eq .Values.gateway.service.type "ClusterIP" }} {{- /* Its metrics need no key. */}}
    - { name: http, port: 8080, appProtocol: http }
    {{- end }}
