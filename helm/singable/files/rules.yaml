# $gateway and $triton become the labels of a release's series, and the other $names its values.
# tests/helm/alerts.yaml tests each alert.

records: # What the autoscalers can follow.
  - record: pod:singable_lane_fill:max
    expr: |-
      max by (namespace, pod) (
        avg_over_time(singable_lane_admitted{$gateway}[1m]) / singable_lane_places{$gateway})
  - record: pod:singable_triton_waiting:rate2m # Seconds waited a second: the queues' mean length.
    expr: sum by (namespace, pod) (rate(nv_inference_queue_duration_us{$triton}[2m])) / 1e6

alerts:
  - alert: SingableDown
    expr: absent(singable_ready{$gateway} == 1)
    for: 3m
    labels: { severity: critical }
    annotations:
      summary: No gateway is ready.
      description: The `not ready` line of a gateway's log says whether PostgreSQL or Triton is why.

  - alert: SingableFailing
    expr: |-
      sum(rate(singable_requests_total{$gateway,
        code=~"internal|catalogue|model_unavailable|not_ready"}[5m]))
      / sum(rate(singable_requests_total{$gateway}[5m])) > $failedShare
    for: 10m
    labels: { severity: critical }
    annotations:
      summary: Requests fail through no fault of their callers.
      description: "{{ $value | humanizePercentage }} fail. Their `request` lines in the log say why."

  - alert: SingableOverloaded
    expr: |-
      sum by (method) (rate(singable_requests_total{$gateway,
        code=~"overloaded|deadline_exceeded"}[5m]))
      / sum by (method) (rate(singable_requests_total{$gateway}[5m])) > $refusedShare
    for: 15m
    labels: { severity: warning }
    annotations:
      summary: Requests are refused or run out of time.
      description: "{{ $value | humanizePercentage }} of {{ $labels.method }}. Allow more gateways."

  - alert: SingableSlow
    expr: |-
      histogram_quantile(0.95, sum by (le) (
        rate(singable_request_seconds_bucket{$gateway, method="Identify"}[5m]))) > $identifySeconds
    for: 15m
    labels: { severity: warning }
    annotations:
      summary: Identifying lyrics is slow.
      description: One in twenty takes over {{ $value | humanizeDuration }}. See the time by stage.

  - alert: SingableGatewayNotReady
    expr: max by (pod) (up{$gateway} unless singable_ready{$gateway} == 1)
    for: 30m # A new one first mirrors the catalogue.
    labels: { severity: warning }
    annotations:
      summary: A gateway is not ready, or cannot be scraped.
      description: See the log and the events of {{ $labels.pod }}.

  - alert: SingableTritonDown
    expr: absent(up{$triton} == 1)
    for: 3m
    labels: { severity: warning } # SingableDown pages.
    annotations:
      summary: No Triton answers.
      description: See its pods' events, and the log of the models job.

  - alert: SingableTritonQueueing
    expr: |-
      sum(rate(nv_inference_queue_duration_us{$triton, model="line_encoder"}[5m])) / 1e6
      / sum(rate(nv_inference_request_success{$triton, model="line_encoder"}[5m])) > 0.5
    for: 15m
    labels: { severity: warning }
    annotations:
      summary: Lines wait long to be encoded.
      description: The mean wait is {{ $value | humanizeDuration }}. Allow more Tritons.

  - alert: SingableGpuMemoryFull
    expr: |-
      max by (pod) (nv_gpu_memory_used_bytes{$triton} / nv_gpu_memory_total_bytes{$triton}) > 0.95
    for: 15m
    labels: { severity: warning }
    annotations:
      summary: A Triton's GPU is nearly out of memory.
      description: "{{ $labels.pod }} uses {{ $value | humanizePercentage }} of it."

  # The rest watch the answers, which can go wrong while every request succeeds.
  - alert: SingableSongsRefused
    expr: |-
      sum(increase(singable_upserted_songs_total{$gateway, status="failed"}[1h]))
      / (sum(increase(singable_upserted_songs_total{$gateway}[1h])) > 100) > 0.2
    for: 15m
    labels: { severity: warning }
    annotations:
      summary: Many of the songs sent are not stored.
      description: "{{ $value | humanizePercentage }} in an hour. The sender is told each reason."

  - alert: SingableVerdictsShifted
    expr: |-
      abs(
        sum by (verdict) (increase(singable_verdicts_total{$gateway}[1h]))
        / on () group_left () (sum(increase(singable_verdicts_total{$gateway}[1h])) > 200)
        - sum by (verdict) (increase(singable_verdicts_total{$gateway}[1d] offset 2h))
        / on () group_left () (sum(increase(singable_verdicts_total{$gateway}[1d] offset 2h)) > 200)
      ) > 0.25
    for: 30m
    labels: { severity: warning }
    annotations:
      summary: The mix of verdicts is unlike the last day's.
      description: >-
        The share of `{{ $labels.verdict }}` moved by {{ $value | humanizePercentage }} of all
        verdicts. Unless the uploads changed, check a sample before royalties follow it.
