# A narrow CNN that learns a fold in minutes on two cores.
task: scenes
features: fbank.yaml
model: crnn
network:
  channels: [32, 32, 64, 128]
  units: [1, 1, 2, 2]
  pools: [[2, 2], [2, 2], [2, 2], [2, 2]]
  gated: false
  strided_stem: true
  top: dense
  top_width: 256
  top_norm: true
  gru: 0
  dropout: 0.2
  pooling: mean_max
  normal_init: false
objective:
  loss: softmax
  label_smoothing: 0.1
train:
  epochs: 150
  batch_size: 32
  learning_rate: 3.0e-3
  schedule: cosine
  warmup: 0.08
  weight_decay: 0.05
  select: last
augment:
  time_shift: true
  stretch: 0.15
  frequency_shift: 0.03
  frequency_wrap: false
  gain_db: 4
  response_db: 4
  mixup: 0.3
  frequency_mask: 8
  time_mask: 30
