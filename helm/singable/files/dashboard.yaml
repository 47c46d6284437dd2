# The dashboard's rows, which templates/monitoring/dashboard.yaml lays out for Grafana.
# $gateway and $triton become the labels of a release's series. A query's key is its legend.

rows:
  - title: Now
    type: stat
    panels:
      - title: Gateways ready
        unit: none
        queries:
          ready: sum(singable_ready{$gateway}) or vector(0)
      - title: Tritons up
        unit: none
        queries:
          up: sum(up{$triton}) or vector(0)
      - title: Requests
        unit: reqps
        queries:
          all: sum(rate(singable_requests_total{$gateway}[5m]))
      - title: Failed or refused
        description: Through no fault of the caller.
        unit: percentunit
        queries:
          failed: |-
            (sum(rate(singable_requests_total{$gateway,
              code=~"internal|catalogue|model_unavailable|not_ready|overloaded"}[5m])) or vector(0))
            / sum(rate(singable_requests_total{$gateway}[5m]))
      - title: Identify, 95th percentile
        unit: s
        queries:
          p95: |-
            histogram_quantile(0.95, sum by (le) (
              rate(singable_request_seconds_bucket{$gateway, method="Identify"}[5m])))
      - title: Matches
        description: The share of the last hour's verdicts.
        unit: percentunit
        queries:
          match: |-
            sum(rate(singable_verdicts_total{$gateway, verdict="match"}[1h]))
            / sum(rate(singable_verdicts_total{$gateway}[1h]))

  - title: Requests
    panels:
      - title: By method
        unit: reqps
        stacked: true
        queries:
          "{{method}}": sum by (method) (rate(singable_requests_total{$gateway}[$__rate_interval]))
      - title: Errors
        unit: reqps
        stacked: true
        queries:
          "{{code}}": |-
            sum by (code) (rate(singable_requests_total{$gateway, code!="ok"}[$__rate_interval]))
      - title: Time of those that succeed
        unit: s
        queries:
          "{{method}} p50": |-
            histogram_quantile(0.5, sum by (method, le) (
              rate(singable_request_seconds_bucket{$gateway}[$__rate_interval])))
          "{{method}} p95": |-
            histogram_quantile(0.95, sum by (method, le) (
              rate(singable_request_seconds_bucket{$gateway}[$__rate_interval])))

  - title: Work
    panels:
      - title: Verdicts
        unit: ops
        stacked: true
        queries:
          "{{verdict}}": |-
            sum by (verdict) (rate(singable_verdicts_total{$gateway}[$__rate_interval]))
      - title: Songs sent to be stored
        unit: ops
        stacked: true
        queries:
          "{{status}}": |-
            sum by (status) (rate(singable_upserted_songs_total{$gateway}[$__rate_interval]))
      - title: Time by stage
        description: The mean, over the requests that have the stage.
        unit: s
        queries:
          "{{stage}}": |-
            sum by (stage) (rate(singable_stage_seconds_sum{$gateway}[$__rate_interval]))
            / sum by (stage) (rate(singable_stage_seconds_count{$gateway}[$__rate_interval]))

  - title: Drift
    panels:
      - title: Languages
        description: Each language's share of the last hour's uploads.
        unit: percentunit
        stacked: true
        queries:
          "{{language}}": |-
            sum by (language) (rate(singable_languages_total{$gateway}[1h]))
            / on () group_left () sum(rate(singable_languages_total{$gateway}[1h]))
      - title: Reasons
        description: Each reason's share of the last hour's verdicts.
        unit: percentunit
        stacked: true
        queries:
          "{{verdict}}: {{reason}}": |-
            sum by (verdict, reason) (rate(singable_reasons_total{$gateway}[1h]))
            / on () group_left () sum(rate(singable_reasons_total{$gateway}[1h]))
      - title: Score of the best song
        description: Over the last hour, by verdict.
        unit: none
        queries:
          "{{verdict}} p10": |-
            histogram_quantile(0.1, sum by (verdict, le) (
              rate(singable_best_score_bucket{$gateway}[1h])))
          "{{verdict}} p50": |-
            histogram_quantile(0.5, sum by (verdict, le) (
              rate(singable_best_score_bucket{$gateway}[1h])))
          "{{verdict}} p90": |-
            histogram_quantile(0.9, sum by (verdict, le) (
              rate(singable_best_score_bucket{$gateway}[1h])))
      - title: Length of recordings
        description: Over the last hour.
        unit: s
        queries:
          p50: |-
            histogram_quantile(0.5, sum by (le) (rate(singable_audio_seconds_bucket{$gateway}[1h])))
          p95: |-
            histogram_quantile(0.95, sum by (le) (rate(singable_audio_seconds_bucket{$gateway}[1h])))

  - title: Backlog
    panels:
      - title: Audio identified
        description: Seconds of audio a second.
        unit: none
        queries:
          audio: sum(rate(singable_audio_seconds_sum{$gateway}[$__rate_interval]))
      - title: Waiting for review
        description: Every gateway reports the one queue.
        unit: none
        queries:
          items: max(singable_review_waiting{$gateway})
      - title: Longest wait for review
        unit: s
        queries:
          oldest: max(singable_review_oldest_seconds{$gateway})

  - title: Gateways
    panels:
      - title: Requests by pod
        description: Uneven lines mean that clients are tied to single pods.
        unit: reqps
        queries:
          "{{pod}}": sum by (pod) (rate(singable_requests_total{$gateway}[$__rate_interval]))
      - title: Lanes filled
        description: On the fullest pod. A full lane refuses requests.
        unit: percentunit
        queries:
          "{{lane}}": |-
            max by (lane) (singable_lane_admitted{$gateway} / singable_lane_places{$gateway})
      - title: Cores used
        unit: none
        queries:
          "{{pod}}": rate(process_cpu_seconds_total{$gateway}[$__rate_interval])
      - title: Memory
        description: With the pages of the index that are in use.
        unit: bytes
        queries:
          "{{pod}}": process_resident_memory_bytes{$gateway}

  - title: Triton
    panels:
      - title: Lines encoded
        unit: ops
        queries:
          "{{pod}}": |-
            sum by (pod) (
              rate(nv_inference_count{$triton, model="line_encoder"}[$__rate_interval]))
      - title: Lines in a batch
        unit: none
        queries:
          mean: |-
            sum(rate(nv_inference_count{$triton, model="line_encoder"}[$__rate_interval]))
            / sum(rate(nv_inference_exec_count{$triton, model="line_encoder"}[$__rate_interval]))
      - title: Time of a request to the encoder
        unit: µs
        stacked: true
        queries:
          waiting: |-
            sum(rate(nv_inference_queue_duration_us{$triton, model="line_encoder"}[$__rate_interval]))
            / sum(rate(nv_inference_request_success{$triton, model="line_encoder"}[$__rate_interval]))
          computing: |-
            sum(rate(nv_inference_compute_infer_duration_us{$triton, model="line_encoder"}[$__rate_interval]))
            / sum(rate(nv_inference_request_success{$triton, model="line_encoder"}[$__rate_interval]))
      - title: Failures
        unit: reqps
        queries:
          "{{reason}}": |-
            sum by (reason) (rate(nv_inference_request_failure{$triton}[$__rate_interval]))

  - title: Triton's GPUs
    gpuOnly: true
    panels:
      - title: Busy
        unit: percentunit
        queries:
          "{{pod}}": avg by (pod) (nv_gpu_utilization{$triton})
      - title: Memory
        unit: percentunit
        queries:
          "{{pod}}": |-
            max by (pod) (nv_gpu_memory_used_bytes{$triton} / nv_gpu_memory_total_bytes{$triton})
      - title: Power
        unit: watt
        queries:
          "{{pod}}": sum by (pod) (nv_gpu_power_usage{$triton})
