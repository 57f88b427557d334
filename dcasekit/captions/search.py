"""Batched beam search. With a beam of one it is greedy decoding."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from dcasekit.captions.settings import Search
from dcasekit.captions.vocabulary import END, PAD, START, UNKNOWN

# From the tokens so far, [clips, beam, length], to the next one's log probabilities,
# [clips, beam, vocabulary]. The second argument, [clips * beam], gives for each row the row of
# the previous call that it continues, which is what a cache must follow.
Step = Callable[[Tensor, Tensor], Tensor]


def beam_search(step: Step, clips: int, settings: Search, device: torch.device) -> list[list[int]]:
    """Each clip's best tokens, without START and END.

    A clip's search ends when `beam` captions have ended, whatever the other clips do.
    """
    beam = settings.beam
    tokens = torch.full((clips, beam, 1), START, device=device)
    scores = torch.full((clips, beam), -math.inf, device=device)
    scores[:, 0] = 0
    parents = torch.arange(clips * beam, device=device)
    first_rows = parents[::beam, None]
    ended: list[list[tuple[float, list[int]]]] = [[] for _ in range(clips)]
    for length in range(1, settings.max_tokens + 2):
        totals = scores[..., None] + step(tokens, parents)
        _forbid(totals, tokens, settings)
        scores, choices = totals.flatten(1).topk(beam)
        parents = (first_rows + choices // totals.shape[2]).flatten()
        latest = choices % totals.shape[2]
        tokens = torch.cat(
            [tokens.flatten(0, 1)[parents].view_as(tokens), latest[..., None]], dim=2
        )
        for clip, row in ((latest == END) & scores.isfinite()).nonzero().tolist():
            score = scores[clip, row].item() / length**settings.length_penalty
            ended[clip].append((score, tokens[clip, row, 1:-1].tolist()))
        is_over = torch.tensor([len(captions) >= beam for captions in ended], device=device)
        scores = scores.masked_fill((latest == END) | is_over[:, None], -math.inf)
        if not scores.isfinite().any():
            break
    return [max(captions, default=(0.0, [UNKNOWN]))[1] for captions in ended]


def _forbid(totals: Tensor, tokens: Tensor, settings: Search) -> None:
    written, size = tokens.shape[2] - 1, settings.no_repeat
    totals[..., [PAD, UNKNOWN, START]] = -math.inf
    if written == 0:
        totals[..., END] = -math.inf
    elif written == settings.max_tokens:
        totals[..., END + 1 :] = -math.inf
    elif 0 < size <= written:
        grams = tokens[..., 1:].unfold(2, size, 1)  # [clips, beam, n-grams, size]
        would_repeat = (grams[..., :-1] == grams[..., -1:, 1:]).all(dim=3)
        totals.scatter_(2, torch.where(would_repeat, grams[..., -1], PAD), -math.inf)
