{{- /*
(list $ COMPONENT NAMES): a Secret with a certificate for those names, from an authority of its own.
An upgrade keeps both. New names get a new certificate from the same authority, so callers notice
nothing. `helm template` and Argo CD cannot look the Secret up, and make a new one each time.
*/ -}}
{{- define "singable.certificate" -}}
{{- $ := first . -}}
{{- $component := list $ (printf "%s-tls" (index . 1)) -}}
{{- $name := include "singable.name" $component -}}
{{- $names := last . | uniq -}}
{{- $days := 3650 -}}
{{- $stored := lookup "v1" "Secret" $.Release.Namespace $name -}}
{{- $data := $stored.data | default dict -}}
{{- if not (hasKey $data "ca.key") -}}
{{- $new := genCA (printf "%s.%s" $name $.Release.Namespace | trunc 64) $days -}}
{{- $data = dict "ca.crt" (b64enc $new.Cert) "ca.key" (b64enc $new.Key) -}}
{{- end -}}
{{- if ne (get $data "names") (join " " $names | b64enc) -}}
{{- $authority := buildCustomCert (get $data "ca.crt") (get $data "ca.key") -}}
{{- $issued := genSignedCert (index . 1) (list "127.0.0.1" "::1") $names $days $authority -}}
{{- $data = merge (dict "tls.crt" (b64enc $issued.Cert) "tls.key" (b64enc $issued.Key) "names" (join " " $names | b64enc)) $data -}}
{{- end -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "singable.metadata" $component | nindent 2 }}
type: kubernetes.io/tls
data:
  {{- toYaml $data | nindent 2 }}
{{- end -}}

{{- if not .Values.encryptedByMesh -}}
{{- $namespace := .Release.Namespace -}}
{{- if not .Values.gateway.tls.secretName -}}
{{- $names := list "localhost" -}} {{- /* For `kubectl port-forward`. */ -}}
{{- range list (include "singable.fullname" .) (include "singable.name" (list . "gateway")) -}}
{{- $short := printf "%s.%s" . $namespace -}}
{{- $names = concat $names (list . $short (printf "%s.svc" $short) (printf "%s.svc.cluster.local" $short)) -}}
{{- end }}
---
{{ include "singable.certificate" (list . "gateway" (concat $names (.Values.gateway.tls.extraNames | default list))) }}
{{- end }}
{{- if not (dig "tls" "secretName" "" .Values.triton) }}
---
{{ include "singable.certificate" (list . "triton" (list (include "singable.tritonHost" .))) }}
{{- end }}
{{- end }}
