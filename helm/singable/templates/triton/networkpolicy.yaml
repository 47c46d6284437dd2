{{- if .Values.networkPolicy.enabled -}}
# Triton authenticates nobody, and calls nobody.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "singable.metadata" (list . "triton") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "singable.selector" (list . "triton") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{ port: 8001 }]
      from:
        {{- range list "gateway" "reindex" "bulk" }}
        - podSelector:
            matchLabels:
              {{- include "singable.selector" (list $ .) | nindent 14 }}
        {{- end }}
    {{- with .Values.networkPolicy.prometheus }}
    - ports: [{ port: 8002 }]
      from: {{ toJson . }}
    {{- end }}
{{- end }}
