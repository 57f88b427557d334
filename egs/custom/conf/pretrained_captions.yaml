# Task 6's network on a frozen encoder's embeddings, for a fixed number of steps.
base: ../../dcase2020_task6/conf/pretrained.yaml
train:
  steps_per_epoch: 130
  max_frames: 75
