# On top of values-gpu.yaml, it takes the branches that neither file of values takes.
images:
  registry: registry.example.com/music
  pullSecrets: [registry]
  triton: { digest: "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef" }
postgres: { passwordKey: password }
models:
  profile: large
  trainedParts: /parts/words
  annotator: /parts/annotator
  separation: htdemucs
  allowNewRecipe: true
  volume: { existingClaim: shared-models }
gateway:
  autoscaling: { enabled: false }
  tls: { secretName: certificate, clientCaSecretName: clients }
  service: { type: LoadBalancer, annotations: { example.com/internal: "true" } }
  host: "::"
  podLabels: { team: rights }
  podAnnotations: { example.com/note: "a: b" }
  topologySpreadConstraints: []
  extraEnv: [{ name: SINGABLE_THREADS, value: "3" }]
triton:
  nodeSelector: { nvidia.com/gpu.product: NVIDIA-L4 }
  autoscaling: { cpuPercent: 80 }
  extraArgs: [--log-verbose=1]
bulk:
  enabled: true
  command: add s3://songs/manifest.parquet --failed s3://songs/failed.jsonl
  envSecretName: storage
networkPolicy:
  reviewers: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: ingress } } }]
  dns: { to: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: kube-system } } }] }
  postgres: { to: [{ podSelector: { matchLabels: { app: postgres } } }] }
  extraEgress: [{ ports: [{ port: 3128 }] }]
monitoring:
  labels: { release: prometheus }
  rules: { alertLabels: { team: rights }, disabled: [SingableSlow] }
serviceAccount: { create: false }
extraEnv: [{ name: SINGABLE_MAX_AUDIO_MINUTES, value: "20" }]
extraVolumes: [{ name: parts, persistentVolumeClaim: { claimName: parts } }]
extraVolumeMounts: [{ name: parts, mountPath: /parts, readOnly: true }]
