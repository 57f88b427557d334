# Wang and Li's "Baseline": the gated CRNN that Xu et al. use for tagging.
task: scenes
features: fbank.yaml
model: crnn
network:
  channels: [64, 64, 64, 64]
  units: [2, 2, 2, 1]
  pools: [[2, 2], [2, 2], [2, 2], [1, 4]]
  gated: true
  top: conv
  top_width: 256
  gru: 128
  gated_gru: true
  pooling: attention
  dropout: 0.2
objective:
  loss: binary
train:
  epochs: 100
  batch_size: 44
  balanced: true
  learning_rate: 1.0e-3
  select: best
  average: 5
augment:
  mixup: 0.2
