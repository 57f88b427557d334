# Two of the default networks, each trained for longer.
base: scenes.yaml
train:
  members: 2
  epochs: 110
