# Wang and Li's "Self-attention", their best: the baseline with self-attention after its GRU.
base: baseline.yaml
network:
  attention_heads: 8
