# Two of the small networks, whose predictions are averaged.
base: small.yaml
train:
  members: 2
