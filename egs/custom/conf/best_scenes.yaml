# ESC-50's best system, for a fixed number of steps.
base: scenes.yaml
train:
  members: 2
  epochs: 110
