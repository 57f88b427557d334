# Task 4's network on a frozen encoder's embeddings, for a fixed number of steps.
base: ../../dcase2018_task4/conf/pretrained.yaml
train:
  steps_per_epoch: 50
  max_frames: 300
