# The small system, trained for longer on excerpts of 4 s, with its weights averaged.
base: small.yaml
network:
  channels: [16, 32, 64, 128]
train:
  epochs: 220
  crop_frames: 200
  weight_average: 0.998
augment:
  time_mask: 20
