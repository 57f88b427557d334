# Task 6's small system. An epoch is a fixed number of steps, so any corpus takes minutes;
# a large one repays more epochs.
base: ../../dcase2020_task6/conf/small.yaml
features: fbank.yaml
vocabulary:
  size: 3000
train:
  epochs: 20
  steps_per_epoch: 50
  crop_frames: 0
  max_frames: 1500
  select: best
augment:
  frequency_mask: 8
