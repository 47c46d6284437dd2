# For promtool, against the rules of the release `singable` in the namespace `music`. Each test has
# its own series, with the labels of the release's gateways or Tritons.
rule_files: [rules.yaml]
tests:
  - name: A gateway that is not ready pages only when it is the last
    interval: 1m
    input_series:
      - { series: 'up{$gateway, pod="a"}', values: 1x60 }
      - { series: 'up{$gateway, pod="b"}', values: 1x60 }
      - { series: 'singable_ready{$gateway, pod="a"}', values: 1x39 0x20 }
      - { series: 'singable_ready{$gateway, pod="b"}', values: 0x60 }
      - { series: 'singable_ready{namespace="music", job="other-gateway", pod="c"}', values: 1x60 }
    alert_rule_test:
      - { alertname: SingableGatewayNotReady, eval_time: 29m }
      - alertname: SingableGatewayNotReady
        eval_time: 35m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: music, service: singable, pod: b }
            exp_annotations:
              summary: A gateway is not ready, or cannot be scraped.
              description: See the log and the events of b.
      - { alertname: SingableDown, eval_time: 42m }
      - alertname: SingableDown
        eval_time: 44m
        exp_alerts: &down
          - exp_labels: { severity: critical, namespace: music, service: singable }
            exp_annotations:
              summary: No gateway is ready.
              description: The `not ready` line of a gateway's log says whether PostgreSQL or Triton is why.

  - name: Pods that are gone, or cannot be scraped, are down
    interval: 1m
    input_series:
      - { series: 'up{$triton, pod="a"}', values: 1x9 0x10 }
    alert_rule_test:
      - { alertname: SingableDown, eval_time: 5m, exp_alerts: *down }
      - { alertname: SingableTritonDown, eval_time: 9m }
      - alertname: SingableTritonDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: music, service: singable }
            exp_annotations:
              summary: No Triton answers.
              description: See its pods' events, and the log of the models job.

  - name: The callers' own mistakes are no failures, and refusals count by method
    interval: 1m
    input_series:
      - { series: 'singable_requests_total{$gateway, method="Identify", code="ok"}', values: 0+600x60 }
      - { series: 'singable_requests_total{$gateway, method="Identify", code="invalid"}', values: 0+280x60 }
      - { series: 'singable_requests_total{$gateway, method="Identify", code="catalogue"}', values: 0x30 100+100x29 }
      - { series: 'singable_requests_total{$gateway, method="IdentifyAudio", code="ok"}', values: 0+15x60 }
      - { series: 'singable_requests_total{$gateway, method="IdentifyAudio", code="overloaded"}', values: 0+5x60 }
    alert_rule_test:
      - { alertname: SingableFailing, eval_time: 35m }
      - alertname: SingableFailing
        eval_time: 50m
        exp_alerts:
          - exp_labels: { severity: critical, namespace: music, service: singable }
            exp_annotations:
              summary: Requests fail through no fault of their callers.
              description: 10% fail. Their `request` lines in the log say why.
      - { alertname: SingableOverloaded, eval_time: 10m }
      - alertname: SingableOverloaded
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: music, service: singable, method: IdentifyAudio }
            exp_annotations:
              summary: Requests are refused or run out of time.
              description: 25% of IdentifyAudio. Allow more gateways.

  - name: Slow lyrics count, and slow recordings do not
    interval: 1m
    input_series:
      - { series: 'singable_request_seconds_bucket{$gateway, method="Identify", le="2.5"}', values: 0+100x20 2090+90x29 }
      - { series: 'singable_request_seconds_bucket{$gateway, method="Identify", le="5.0"}', values: 0+100x50 }
      - { series: 'singable_request_seconds_bucket{$gateway, method="Identify", le="+Inf"}', values: 0+100x50 }
      - { series: 'singable_request_seconds_bucket{$gateway, method="IdentifyAudio", le="2.5"}', values: 0x50 }
      - { series: 'singable_request_seconds_bucket{$gateway, method="IdentifyAudio", le="5.0"}', values: 0x50 }
      - { series: 'singable_request_seconds_bucket{$gateway, method="IdentifyAudio", le="+Inf"}', values: 0+100x50 }
    alert_rule_test:
      - { alertname: SingableSlow, eval_time: 20m }
      - alertname: SingableSlow
        eval_time: 45m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: music, service: singable }
            exp_annotations:
              summary: Identifying lyrics is slow.
              description: One in twenty takes over 3.75s. See the time by stage.

  - name: Triton's queue and memory fill
    interval: 1m
    input_series:
      - { series: 'nv_inference_request_success{$triton, pod="a", model="line_encoder"}', values: 0+120x50 }
      - { series: 'nv_inference_queue_duration_us{$triton, pod="a", model="line_encoder"}', values: 0+1e6x20 26e7+24e7x29 }
      - { series: 'nv_gpu_memory_total_bytes{$triton, pod="a"}', values: 100x50 }
      - { series: 'nv_gpu_memory_used_bytes{$triton, pod="a"}', values: 90x20 98x29 }
    promql_expr_test:
      - expr: pod:singable_triton_waiting:rate2m
        eval_time: 45m
        exp_samples: [{ labels: 'pod:singable_triton_waiting:rate2m{namespace="music", pod="a"}', value: 4 }]
    alert_rule_test:
      - { alertname: SingableTritonQueueing, eval_time: 20m }
      - alertname: SingableTritonQueueing
        eval_time: 45m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: music, service: singable }
            exp_annotations:
              summary: Lines wait long to be encoded.
              description: The mean wait is 2s. Allow more Tritons.
      - { alertname: SingableGpuMemoryFull, eval_time: 20m }
      - alertname: SingableGpuMemoryFull
        eval_time: 45m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: music, service: singable, pod: a }
            exp_annotations:
              summary: A Triton's GPU is nearly out of memory.
              description: a uses 98% of it.

  - name: A pod is as full as its fullest lane
    interval: 1m
    input_series:
      - { series: 'singable_lane_admitted{$gateway, pod="a", lane="text"}', values: 10x5 }
      - { series: 'singable_lane_places{$gateway, pod="a", lane="text"}', values: 40x5 }
      - { series: 'singable_lane_admitted{$gateway, pod="a", lane="audio"}', values: 4x5 }
      - { series: 'singable_lane_places{$gateway, pod="a", lane="audio"}', values: 8x5 }
    promql_expr_test:
      - expr: pod:singable_lane_fill:max
        eval_time: 5m
        exp_samples: [{ labels: 'pod:singable_lane_fill:max{namespace="music", pod="a"}', value: 0.5 }]

  - name: A few refused songs are no news, and many are
    interval: 1m
    input_series:
      - { series: 'singable_upserted_songs_total{$gateway, status="added"}', values: 0+1x60 90+30x89 }
      - { series: 'singable_upserted_songs_total{$gateway, status="failed"}', values: 0+0.5x60 40+10x89 }
    alert_rule_test:
      - { alertname: SingableSongsRefused, eval_time: 60m }
      - alertname: SingableSongsRefused
        eval_time: 150m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: music, service: singable }
            exp_annotations:
              summary: Many of the songs sent are not stored.
              description: 25% in an hour. The sender is told each reason.

  - name: Matches turn into no_lyrics, while the share of no_match holds
    interval: 1m
    input_series:
      - { series: 'singable_verdicts_total{$gateway, verdict="match"}', values: 0+5x240 1200x119 }
      - { series: 'singable_verdicts_total{$gateway, verdict="no_match"}', values: 0+5x360 }
      - { series: 'singable_verdicts_total{$gateway, verdict="no_lyrics"}', values: 0x240 5+5x119 }
    alert_rule_test:
      - { alertname: SingableVerdictsShifted, eval_time: 4h }
      - alertname: SingableVerdictsShifted
        eval_time: 5h30m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: music, service: singable, verdict: match }
            exp_annotations:
              summary: The mix of verdicts is unlike the last day's.
              description: >-
                The share of `match` moved by 50% of all verdicts. Unless the uploads changed,
                check a sample before royalties follow it.
          - exp_labels: { severity: warning, namespace: music, service: singable, verdict: no_lyrics }
            exp_annotations:
              summary: The mix of verdicts is unlike the last day's.
              description: >-
                The share of `no_lyrics` moved by 50% of all verdicts. Unless the uploads changed,
                check a sample before royalties follow it.
