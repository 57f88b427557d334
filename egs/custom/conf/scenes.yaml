# ESC-50's small system. An epoch is a fixed number of steps, so any corpus takes minutes;
# a large one repays more epochs.
base: ../../esc50/conf/small.yaml
features: fbank.yaml
train:
  epochs: 30
  steps_per_epoch: 50
  balanced: true
  crop_frames: 250
  max_frames: 1500
