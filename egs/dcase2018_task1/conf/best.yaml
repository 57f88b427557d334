# The small CNN made deeper, trained for longer, and taught to ignore the recording device.
base: small.yaml
features: fbank_best.yaml
network:
  units: [1, 1, 2, 2]
train:
  epochs: 280
  crop_frames: 160
augment:
  stretch: 0.2
  frequency_shift: 0.04
  frequency_mask: 10
  style_mix: 0.5
