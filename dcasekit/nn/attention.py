"""Multi-head attention whose keys and values can be computed once and kept."""

import torch
from torch import Tensor, nn
from torch.nn import functional

KeysValues = tuple[Tensor, Tensor]  # each [batch, heads, length, width / heads]


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.output = nn.Linear(width, width)

    def keys_values(self, source: Tensor) -> KeysValues:
        """From [batch, length, width]."""
        keys, values = self.key_value(source).chunk(2, dim=-1)
        return self._by_head(keys), self._by_head(values)

    def forward(
        self, x: Tensor, source: KeysValues, mask: Tensor | None = None, causal: bool = False
    ) -> Tensor:
        """`x` is [batch, length, width]; `mask` is [batch, source length], false for padding."""
        queries, seen = self._by_head(self.query(x)), None if mask is None else mask[:, None, None]
        with torch.autocast("cpu", enabled=False):
            attended = functional.scaled_dot_product_attention(
                queries, *source, seen, is_causal=causal
            )
        return self.output(attended.transpose(1, 2).flatten(2))

    def _by_head(self, x: Tensor) -> Tensor:
        # On a CPU, attention in bfloat16 is no faster on long sequences, and far slower on short.
        x = x.float() if x.device.type == "cpu" else x
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)
