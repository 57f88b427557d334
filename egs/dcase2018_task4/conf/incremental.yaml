# Wang and Li's "Baseline (Incremental)", their best: the baseline, then Algorithm 1.
base: baseline.yaml
relabel:
  rounds: 8
  threshold: 0.9 # α
  per_class: 200 # b
  min_left: 1000 # N
  epochs: 10
  learning_rate: 3.0e-4
  select: last
