"""The encoder-decoder Transformer, optionally behind convolutions.

Layer norm comes before each block, with which six layers converge on a corpus this small.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from dcasekit.captions.settings import TransformerSettings
from dcasekit.nn.attention import Attention, KeysValues
from dcasekit.nn.convolution import ConvStack, frame_vectors, length_mask


def positions(first: int, count: int, like: Tensor) -> Tensor:
    """[count, width] of sinusoids."""
    width, device = like.shape[-1], like.device
    rates = torch.exp(torch.arange(0, width, 2, device=device) * (-math.log(10_000) / width))
    angles = torch.arange(first, first + count, device=device)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=1)


class EncoderLayer(nn.Module):
    def __init__(self, settings: TransformerSettings) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(settings.width)
        self.attention = Attention(settings.width, settings.heads)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(settings.width),
            nn.Linear(settings.width, settings.feed_forward),
            nn.ReLU(inplace=True),
            nn.Linear(settings.feed_forward, settings.width),
        )
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        normed = self.norm(x)
        x = x + self.dropout(self.attention(normed, self.attention.keys_values(normed), mask))
        return x + self.dropout(self.feed_forward(x))


class DecoderLayer(EncoderLayer):
    def __init__(self, settings: TransformerSettings) -> None:
        super().__init__(settings)
        self.audio_norm = nn.LayerNorm(settings.width)
        self.audio_attention = Attention(settings.width, settings.heads)

    def forward(  # type: ignore[override]
        self, x: Tensor, audio: KeysValues, mask: Tensor, past: KeysValues | None = None
    ) -> tuple[Tensor, KeysValues]:
        """`x` is [clips * captions, tokens, width]: all tokens, or the one after `past`."""
        normed = self.norm(x)
        keys, values = self.attention.keys_values(normed)
        if past:
            keys, values = torch.cat([past[0], keys], dim=2), torch.cat([past[1], values], dim=2)
        x = x + self.dropout(self.attention(normed, (keys, values), causal=not past))
        # A clip's captions or beams are one long query, so they share its keys and values.
        queries = self.audio_norm(x).view(len(mask), -1, x.shape[2])
        x = x + self.dropout(self.audio_attention(queries, audio, mask)).view_as(x)
        return x + self.dropout(self.feed_forward(x)), (keys, values)


class Transformer(nn.Module):
    def __init__(self, bands: int, outputs: int, **options: Any) -> None:
        super().__init__()
        settings = TransformerSettings(**options)
        self.convolutions = stack = ConvStack(bands, settings)
        self.projection = nn.Linear(stack.channels * stack.bands, settings.width)
        self.encoder = nn.ModuleList(EncoderLayer(settings) for _ in range(settings.encoder_layers))
        self.encoder_norm = nn.LayerNorm(settings.width)
        self.embedding = nn.Embedding(outputs, settings.width)
        nn.init.normal_(self.embedding.weight, std=settings.width**-0.5)
        self.decoder: Any = nn.ModuleList(
            DecoderLayer(settings) for _ in range(settings.decoder_layers)
        )
        self.decoder_norm = nn.LayerNorm(settings.width)
        self.output = nn.Linear(settings.width, outputs)
        self.dropout = nn.Dropout(settings.dropout)
        if settings.keywords:
            self.tagger = nn.Linear(settings.width, outputs)
            nn.init.constant_(self.tagger.bias, -5.0)  # most words are absent from most captions

    def encode(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """[clips, frames, bands] and [clips] to [clips, fewer frames, width] and its mask."""
        # In training, the padding is the clip repeated, which batch norm prefers to zeros.
        x = self.convolutions(features, None if self.training else lengths)
        x = self.projection(frame_vectors(x)).float()
        mask = length_mask(-(-lengths // self.convolutions.time_stride), x.shape[1])
        if self.encoder:
            x = x + positions(0, x.shape[1], x)
        x = self.dropout(x)
        for layer in self.encoder:
            x = layer(x, mask)
        return self.encoder_norm(x), mask

    def keywords(self, memory: Tensor, mask: Tensor) -> Tensor:
        """[clips, outputs], the logits of each token being in one of the clip's captions."""
        real = mask[..., None]
        mean = (memory * real).sum(dim=1) / real.sum(dim=1)
        return self.tagger(mean + memory.masked_fill(~real, -math.inf).amax(dim=1))

    def decode(self, memory: Tensor, mask: Tensor, tokens: Tensor) -> Tensor:
        """[clips, captions, tokens] to the logits of each next token, [..., outputs]."""
        x = self._embed(tokens.flatten(0, 1), 0)
        for layer in self.decoder:
            x, _ = layer(x, layer.audio_attention.keys_values(memory), mask)
        return self.output(self.decoder_norm(x)).unflatten(0, tokens.shape[:2])

    def stepper(self, memory: Tensor, mask: Tensor) -> Callable[[Tensor, Tensor], Tensor]:
        """`decode` for the last token alone, with cached keys and values. See `search.Step`."""
        audio = [layer.audio_attention.keys_values(memory) for layer in self.decoder]
        audio = [(keys.contiguous(), values.contiguous()) for keys, values in audio]
        pasts: list[KeysValues | None] = [None] * len(audio)

        def step(tokens: Tensor, parents: Tensor) -> Tensor:
            x = self._embed(tokens.flatten(0, 1)[:, -1:], tokens.shape[2] - 1)
            for number, (layer, past) in enumerate(zip(self.decoder, pasts, strict=True)):
                inherited = past and (past[0][parents], past[1][parents])
                x, pasts[number] = layer(x, audio[number], mask, inherited)
            return self.output(self.decoder_norm(x)).view(*tokens.shape[:2], -1)

        return step

    def _embed(self, tokens: Tensor, first: int) -> Tensor:
        x = self.embedding(tokens) * math.sqrt(self.embedding.embedding_dim)
        return self.dropout(x + positions(first, tokens.shape[1], x))
