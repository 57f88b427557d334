# ESC-50's best system, for a fixed number of steps.
base: ../../esc50/conf/best.yaml
features: fbank.yaml
train:
  epochs: 160
  steps_per_epoch: 50
  balanced: true
  max_frames: 1500
