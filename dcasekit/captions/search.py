"""Batched beam search and sampling. With a beam of one the search is greedy decoding."""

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
Captions = list[list[int]]  # without START and END


def beam_search(step: Step, clips: int, settings: Search, device: torch.device) -> list[Captions]:
    """Each clip's captions, the best first.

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
    return [[each for _, each in sorted(own, reverse=True)] or [[UNKNOWN]] for own in ended]


def sample(step: Step, settings: Search, device: torch.device) -> Captions:
    """One clip's captions, drawn with the same random numbers on every call."""
    random = torch.Generator().manual_seed(0)
    tokens = torch.full((1, settings.samples, 1), START, device=device)
    parents = torch.arange(settings.samples, device=device)
    numbers, drawn = parents, []
    while len(numbers):
        logits = step(tokens, parents) / settings.temperature
        _forbid(logits, tokens, settings)
        bounds = logits[0].softmax(dim=1).cumsum(dim=1)
        draws = 1 - torch.rand(settings.samples, 1, generator=random).to(device)[numbers]
        latest = torch.searchsorted(bounds, draws * bounds[:, -1:])
        goes_on = (latest[:, 0] != END) & (bounds[:, -1] > 0)  # NaN if every token is forbidden
        drawn += [each or [UNKNOWN] for each in tokens[0, ~goes_on, 1:].tolist()]
        parents = goes_on.nonzero()[:, 0]
        tokens, numbers = torch.cat([tokens, latest[None]], dim=2)[:, parents], numbers[parents]
    return drawn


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
