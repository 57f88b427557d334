# Task 6's best system, for a fixed number of steps.
base: ../../dcase2020_task6/conf/best.yaml
vocabulary:
  size: 3000
train:
  epochs: 100
  steps_per_epoch: 100
  max_frames: 750
