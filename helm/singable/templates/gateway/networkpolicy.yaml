{{- $policy := .Values.networkPolicy -}}
{{- if $policy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "singable.metadata" (list . "gateway") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "singable.selector" (list . "gateway") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- with $policy.clients }}
    - ports: [{ port: 50051 }]
      from: {{ toJson . }}
    {{- end }}
    {{- with concat $policy.prometheus $policy.reviewers }}
    - ports: [{ port: 8080 }]
      from: {{ toJson . }}
    {{- end }}
  {{- include "singable.egress" (list . "postgres" "triton" (include "singable.hubForSeparation" .)) | nindent 2 }}
{{- end }}
