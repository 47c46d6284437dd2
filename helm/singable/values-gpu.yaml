# NVIDIA GPUs, on top of values.yaml: one for each Triton, each gateway and each bulk worker, and
# one to spare for building engines and for rolling updates.

images:
  singable: { repository: singable-gpu }

models:
  target: tensorrt

# A GPU's load does not show in the CPU's, so both scale on their queues. That takes the rules
# below and prometheus-adapter; without the adapter they stay at `replicas`.
gateway:
  device: cuda
  autoscaling: { cpuPercent: 0, laneFill: 0.3 }
  resources:
    requests: { cpu: 6, memory: 32Gi }
    limits: { memory: 32Gi, nvidia.com/gpu: 1 }
  indexBudgetGb: 16 # The vectors must fit on the GPU too, beside Whisper.
  lanes:
    text: { workers: 32, queue: 128 }
    audio: { workers: 4, queue: 12 }
  drainSeconds: 60
  tolerations: &gpu-nodes
    - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }

triton:
  autoscaling: { cpuPercent: 0, waitingRequests: 4 }
  resources:
    requests: { cpu: 4, memory: 12Gi }
    limits: { memory: 12Gi, nvidia.com/gpu: 1 }
  tolerations: *gpu-nodes
  # An engine fits one kind of GPU, and is built on a node that this selects. With several kinds:
  # nodeSelector: { nvidia.com/gpu.product: NVIDIA-L4 }

jobs:
  buildResources:
    requests: { memory: 12Gi }
    limits: { memory: 24Gi }

bulk:
  device: cuda
  workersPerPod: 1
  resources:
    limits: { nvidia.com/gpu: 1 }
  tolerations: *gpu-nodes

monitoring:
  serviceMonitors: { enabled: true }
  rules: { enabled: true }
  dashboard: { enabled: true }
