# A small decoder on a frozen encoder's embeddings. The encoder brings outside data, which the
# challenge of 2020 did not allow.
task: captions
features: fbank_ast.yaml
model: transformer
network:
  width: 192
  heads: 4
  feed_forward: 384
  encoder_layers: 1
  decoder_layers: 2
  dropout: 0.15
  keywords: true
vocabulary:
  units: word
  size: 1500
objective:
  pretraining: 0.3
train:
  epochs: 14
  batch_size: 16
  learning_rate: 2.0e-3
  schedule: cosine
  warmup: 0.08
  weight_decay: 0.1
  max_gradient_norm: 1
  select: last
augment:
  time_shift: true
  mixup: 0.3
decode:
  samples: 256
  temperature: 0.8
