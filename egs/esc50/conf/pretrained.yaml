# Task 1's layer on a frozen encoder's embeddings. The encoder brings outside data.
base: ../../dcase2018_task1/conf/pretrained.yaml
