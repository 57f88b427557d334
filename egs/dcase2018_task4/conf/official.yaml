# The organisers' baseline. One CRNN learns the tags and tags the unlabelled clips, and a second
# one learns those tags on every frame.
task: events
features: fbank_official.yaml
model: crnn
network:
  channels: [64, 64, 64]
  units: [1, 1, 1]
  pools: [[1, 4], [1, 4], [1, 4]]
  gated: false
  conv_dropout: 0.3
  top: none
  gru: 64
  gated_gru: false
  dropout: 0.3
  pooling: mean
  normal_init: false
objective:
  round_tags_on: frames
  validation: tags
train:
  epochs: 100
  patience: 15
  batch_size: 16
  learning_rate: 1.0e-3
relabel:
  rounds: 1
  threshold: 0.5
  per_class: 1000000
  keep_labelled: false
  fine_tune: false
  batch_size: 128
  select: last
decode:
  tune: false
  threshold: 0.5
  median_frames: 51
