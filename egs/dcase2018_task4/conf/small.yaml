# A narrow CRNN that learns in minutes on two cores.
task: events
features: fbank.yaml
model: crnn
network:
  channels: [16, 32, 64, 64]
  units: [1, 1, 1, 1]
  pools: [[2, 2], [1, 2], [1, 2], [1, 2]]
  gated: false
  strided_stem: true
  top: dense
  top_width: 128
  gru: 64
  gated_gru: false
  dropout: 0.2
  pooling: linear_softmax # a frame counts by its own probability, which marks events' edges
  normal_init: false
train:
  epochs: 40
  batch_size: 32
  learning_rate: 3.0e-3
  schedule: cosine
  warmup: 0.08
  weight_decay: 0.05
  select: last
augment:
  time_shift: true
  frequency_shift: 0.05
  frequency_wrap: false
  gain_db: 4
  response_db: 9
  overlay: 0.25
  frequency_mask: 8
relabel:
  rounds: 2
  threshold: 0.7
  per_class: 120
  min_left: 100
  epochs: 8
  learning_rate: 1.5e-3
decode:
  tune: true
  threshold: 0.4
  median_frames: 7
  clip_threshold: 0.5
