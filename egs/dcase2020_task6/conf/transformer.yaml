# Shi's Transformer, with the report's three augmentations.
task: captions
features: fbank.yaml
model: transformer
network:
  width: 512
  heads: 8
  feed_forward: 2048
  encoder_layers: 6
  decoder_layers: 6
  dropout: 0.1
vocabulary:
  units: word
objective:
  label_smoothing: 0.1
train:
  epochs: 40
  batch_size: 16
  learning_rate: 2.0e-4
  schedule: cosine
  warmup: 0.1
  weight_decay: 0.1
  max_gradient_norm: 1
augment:
  noise: 1.0e-3
  time_shift: true
  frequency_shift: 0.05
decode:
  beam: 4
  length_penalty: 1.0
  no_repeat: 3
