{{/*
Whole resources that several components have.
*/}}

{{/* (list $ COMPONENT WORKLOAD): the head of a Deployment's spec. */}}
{{- define "singable.rollout" -}}
{{- $workload := last . -}}
{{- if not $workload.autoscaling.enabled -}}
replicas: {{ $workload.replicas }}
{{ end -}}
selector:
  matchLabels:
    {{- include "singable.selector" (initial .) | nindent 4 }}
strategy:
  rollingUpdate: { maxUnavailable: 0, maxSurge: 25% }
minReadySeconds: 30 {{- /* CoreDNS may cache a Service's old addresses for that long. */}}
progressDeadlineSeconds: {{ (first .).Values.jobs.deadlineSeconds | int }}
{{- end -}}

{{/* (list $ COMPONENT METRIC TARGET) */}}
{{- define "singable.autoscaler" -}}
{{- $ := first . -}}
{{- $component := slice . 0 2 -}}
{{- $workload := get $.Values (index . 1) -}}
{{- if $workload.autoscaling.enabled -}}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "singable.metadata" $component | nindent 2 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ include "singable.name" $component }} }
  minReplicas: {{ $workload.replicas }}
  maxReplicas: {{ max $workload.replicas $workload.autoscaling.maxReplicas }}
  metrics:
    {{- with $workload.autoscaling.cpuPercent }}
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: {{ . }} }
    {{- end }}
    {{- if last . }}
    - type: Pods
      pods:
        metric: { name: {{ index . 2 | quote }} }
        target: { type: AverageValue, averageValue: {{ mulf (last .) 1000 | int }}m }
    {{- end }}
  behavior: {{- /* A new pod takes minutes to be of use, so old ones are given up slowly. */}}
    scaleDown:
      stabilizationWindowSeconds: 600
      policies:
        - { type: Pods, value: 1, periodSeconds: 120 }
{{- end -}}
{{- end -}}

{{/* (list $ COMPONENT) */}}
{{- define "singable.disruptionBudget" -}}
{{- $budgets := (first .).Values.disruptionBudgets -}}
{{- if $budgets.enabled -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "singable.metadata" . | nindent 2 }}
spec:
  maxUnavailable: {{ $budgets.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow {{- /* An outage of the database must not block a drain. */}}
  selector:
    matchLabels:
      {{- include "singable.selector" . | nindent 6 }}
{{- end -}}
{{- end -}}

{{/* (list $ DESTINATION...): `egress`, to those keys of networkPolicy or to "triton", and to DNS. */}}
{{- define "singable.egress" -}}
{{- $ := first . -}}
{{- $policy := $.Values.networkPolicy -}}
egress:
  - ports:
      - { port: {{ $policy.dns.port }}, protocol: UDP }
      - { port: {{ $policy.dns.port }}, protocol: TCP }
    {{- with $policy.dns.to }}
    to: {{ toJson . }}
    {{- end }}
  {{- range rest . | compact }}
  {{- if eq . "triton" }}
  - ports: [{ port: 8001 }]
    to:
      - podSelector:
          matchLabels:
            {{- include "singable.selector" (list $ "triton") | nindent 12 }}
  {{- else }}
  - ports: [{ port: {{ (get $policy .).port }} }]
    {{- with (get $policy .).to }}
    to: {{ toJson . }}
    {{- end }}
  {{- end }}
  {{- end }}
  {{- with $policy.extraEgress }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end -}}

{{/* "hub" if those who listen must download their separation model, and otherwise nothing. */}}
{{- define "singable.hubForSeparation" -}}
{{- $model := .Values.models.separation -}}
{{- if not (or (eq $model "off") (hasPrefix "/" $model)) }}hub{{ end -}}
{{- end -}}

{{/*
A Job and its NetworkPolicy, from a dict of root, component, egress, template and hooks.
With no hooks it is an ordinary Job, whose name changes with its pod since a Job cannot.
*/}}
{{- define "singable.job" -}}
{{- $ := .root -}}
{{- $component := list $ .component -}}
{{- $metadata := include "singable.metadata" $component | fromYaml -}}
{{- $before := dict -}}
{{- $with := dict -}}
{{- if .hooks -}}
{{- $hook := dict "helm.sh/hook" .hooks "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" -}}
{{- $before = merge (dict "helm.sh/hook-weight" "-1") $hook -}}
{{- $with = merge (dict "helm.sh/hook-weight" "0") $hook -}}
{{- else -}}
{{- $_ := set $metadata "name" (printf "%s-%s" $metadata.name (sha256sum .template | trunc 8)) -}}
{{- $before = dict "argocd.argoproj.io/sync-wave" "-1" -}}
{{- $with = $before -}}
{{- end -}}
{{- if $.Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- merge (dict "annotations" $before) $metadata | toYaml | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "singable.selector" $component | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- include "singable.egress" (list $ .egress) | nindent 2 }}
---
{{ end -}}
apiVersion: batch/v1
kind: Job
metadata:
  {{- merge (dict "annotations" $with) $metadata | toYaml | nindent 2 }}
spec:
  backoffLimit: 2
  activeDeadlineSeconds: {{ $.Values.jobs.deadlineSeconds | int }}
  template:
    {{- .template | nindent 4 }}
{{- end -}}

{{/* A hook may run before the chart's own ServiceAccount exists. */}}
{{- define "singable.hookServiceAccountName" -}}
{{- ternary "default" (include "singable.serviceAccountName" .) .Values.serviceAccount.create -}}
{{- end -}}
