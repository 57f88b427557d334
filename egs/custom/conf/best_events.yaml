# Task 4's best system, for a fixed number of steps. Its mean teacher learns from --unlabelled.
base: ../../dcase2018_task4/conf/best.yaml
train:
  steps_per_epoch: 50
  max_frames: 720
