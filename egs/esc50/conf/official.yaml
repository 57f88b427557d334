# The network and features of the DCASE 2018 Task 1 baseline.
base: ../../dcase2018_task1/conf/official.yaml
train:
  only: {}
  select: last
