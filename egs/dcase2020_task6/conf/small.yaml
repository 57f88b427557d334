# A narrow convolutional encoder and a small decoder, which learn in minutes on two cores.
task: captions
features: fbank.yaml
model: transformer
network:
  channels: [16, 32, 64, 128]
  units: [1, 1, 1, 2]
  pools: [[2, 2], [2, 2], [2, 2], [4, 2]]
  gated: false
  strided_stem: true
  width: 128
  heads: 4
  feed_forward: 512
  encoder_layers: 0
  decoder_layers: 2
  dropout: 0.15
vocabulary:
  units: word
  size: 1500
objective:
  label_smoothing: 0.1
train:
  epochs: 48
  batch_size: 16
  crop_frames: 400
  learning_rate: 2.0e-3
  schedule: cosine
  warmup: 0.08
  weight_decay: 0.1
  max_gradient_norm: 1
  select: last
augment:
  time_shift: true
  stretch: 0.1
  frequency_shift: 0.02
  frequency_wrap: false
  gain_db: 4
  response_db: 6
  frequency_mask: 16
decode:
  beam: 4
  length_penalty: 1.0
  no_repeat: 3
