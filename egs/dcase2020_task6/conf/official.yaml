# The organisers' baseline: three BiGRUs, and a GRU decoder without attention or word feedback.
task: captions
features: fbank_official.yaml
model: gru
network:
  width: 256
  encoder_layers: 3
  dropout: 0.25
vocabulary:
  units: word
objective:
  label_smoothing: 0
train:
  epochs: 300
  batch_size: 16
  learning_rate: 1.0e-4
  max_gradient_norm: 1
decode:
  beam: 1
  no_repeat: 0
  max_tokens: 21
