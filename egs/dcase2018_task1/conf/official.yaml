# The organisers' baseline: two convolutions and a dense layer.
task: scenes
features: fbank_official.yaml
model: crnn
network:
  channels: [32, 64]
  units: [1, 1]
  kernel: 7
  pools: [[5, 5], [100, 4]]
  gated: false
  conv_dropout: 0.3
  top: dense
  top_width: 100
  gru: 0
  dropout: 0.3
  pooling: mean
  normal_init: false
objective:
  loss: softmax
train:
  epochs: 200
  batch_size: 16
  learning_rate: 1.0e-3
  only: {device: a}
