"""How an output grows by a token: greedily, by sampling or by beam search."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from transformers import RepetitionPenaltyLogitsProcessor, TopKLogitsWarper, TopPLogitsWarper

from taiyaku.config.decoding import Decode
from taiyaku.config.errors import UserError


class LineEnds(NamedTuple):
    """Tokens that end an output once it holds text. Unlike a stop, they stay in it."""

    tokens: Collection[int] = ()
    blanks: Collection[int] = ()
    """The tokens that hold no text."""


class Ends:
    def __init__(self, stops: Collection[int], lines: LineEnds) -> None:
        self.stops, self._line_ends, self._blanks = set(stops), set(lines.tokens), set(lines.blanks)
        self.possible = torch.tensor(sorted(self.stops | self._line_ends), dtype=torch.long)

    def __call__(self, written: Sequence[int], token: int) -> bool:
        if token in self._line_ends and token not in self.stops:
            return not self._blanks.issuperset([*written, token])
        return token in self.stops


class Beam(NamedTuple):
    tokens: list[int]
    score: float = 0.0
    """In beam search, the sum of the tokens' log-probabilities; once the beam has ended, their mean."""
    parent: int = 0
    """The row of the last step's logits that it continues."""
    stop: int | None = None
    """The token that ended it, which is not among its tokens."""


@dataclass(eq=False)
class Search:
    """One prompt's state. It is over when no beam is live, and its output is then the first that ended."""

    prompt: Sequence[int]
    limit: int
    draws: np.random.Generator | None
    live: list[Beam] = field(default_factory=lambda: [Beam([])])
    ended: list[Beam] = field(default_factory=list)
    drawn: list[float] = field(default_factory=list)

    def draw(self) -> float:
        """Return the random number of the next token. A step that is taken again gets the same."""
        if self.draws and len(self.drawn) == len(self.live[0].tokens):
            self.drawn.append(self.draws.random())
        return self.drawn[-1]

    def rows(self) -> list[list[int]]:
        return [[*self.prompt, *beam.tokens] for beam in self.live]


def _check_numbers(values: torch.Tensor) -> None:
    if values.isnan().any():
        raise UserError("the model's output is not a number; check its weights, or set precision: float32")


def _penalised(scores: torch.Tensor, searches: Sequence[Search], penalty: float) -> torch.Tensor:
    if penalty == 1:
        return scores
    histories = [row for search in searches for row in search.rows()]
    width = max(map(len, histories))
    # A token is penalised once however often it occurs, so a row's own token is a harmless padding.
    padded = [row + row[:1] * (width - len(row)) for row in histories]
    seen = torch.tensor(padded, device=scores.device)
    return RepetitionPenaltyLogitsProcessor(float(penalty))(seen, scores.float())


def _choose(logits: torch.Tensor, searches: Sequence[Search], settings: Decode) -> list[int]:
    highest, tokens = logits.max(dim=-1)
    _check_numbers(highest)  # one NaN makes its row's maximum NaN
    if settings.temperature == 0:
        return tokens.tolist()
    scores = logits.float() / settings.temperature
    if settings.top_k:
        scores = TopKLogitsWarper(settings.top_k)(None, scores)
    if settings.top_p < 1:
        scores = TopPLogitsWarper(settings.top_p)(None, scores)
    # MPS has no float64.
    cumulative = (
        (scores.cpu() if scores.is_mps else scores).softmax(dim=-1).cumsum(dim=-1, dtype=torch.float64)
    )
    shares = [[search.draw()] for search in searches]
    points = cumulative.new_tensor(shares) * cumulative[:, -1:]
    return torch.searchsorted(cumulative, points, right=True)[:, 0].tolist()


def _grow_single(search: Search, row: int, token: int, ends: Ends) -> None:
    (beam,) = search.live
    beam = beam._replace(stop=token) if ends(beam.tokens, token) else Beam([*beam.tokens, token], parent=row)
    over = beam.stop is not None or len(beam.tokens) == search.limit
    search.live, search.ended = ([], [beam]) if over else ([beam], [])


def _grow_beams(
    search: Search,
    first_row: int,
    scores: list[list[float]],
    tokens: list[list[int]],
    ends: Ends,
    width: int,
) -> None:
    """Follow `generate` in Transformers at its defaults, length_penalty=1 and early_stopping=False."""
    parents, search.live = dict(enumerate(search.live, first_row)), []
    length = len(parents[first_row].tokens) + 1
    candidates = [
        (score, row, token) for row in parents for score, token in zip(scores[row], tokens[row], strict=True)
    ]
    for rank, (score, row, token) in enumerate(sorted(candidates, key=lambda candidate: -candidate[0])):
        written = parents[row].tokens
        stop = token if ends(written, token) else None
        if stop is None and length < search.limit:
            search.live.append(Beam([*written, token], score, row))
            if len(search.live) == width:
                break
        elif rank < width:
            search.ended.append(
                Beam([*written, token] if stop is None else written, score / length, stop=stop)
            )
    search.ended = sorted(search.ended, key=lambda beam: -beam.score)[:width]
    if search.live and len(search.ended) == width and search.live[0].score / length <= search.ended[-1].score:
        search.live = []


def grow(
    searches: Sequence[Search], logits: torch.Tensor, ends: Ends, settings: Decode, penalty: float
) -> None:
    """Take one step in every search, from logits [rows, vocabulary] with a row for each live beam."""
    if settings.beams == 1:
        chosen = _choose(_penalised(logits, searches, penalty), searches, settings)
        for row, (search, token) in enumerate(zip(searches, chosen, strict=True)):
            _grow_single(search, row, token, ends)
        return
    steps = _penalised(logits.float().log_softmax(dim=-1), searches, penalty)
    # With this many from each beam, enough go on even if every stop is among them.
    best = steps.topk(min(settings.beams + len(ends.possible), steps.shape[1]))
    _check_numbers(best.values)
    so_far = steps.new_tensor([[beam.score] for search in searches for beam in search.live])
    # Thousands of tokens can end a line, and few of them are ever among the best.
    going = (~torch.isin(best.indices, ends.possible.to(steps.device))).cumsum(dim=1)
    needed = int((going < settings.beams).sum(dim=1).max()) + 1
    scores, tokens = (so_far + best.values[:, :needed]).tolist(), best.indices[:, :needed].tolist()
    first_row = 0
    for search in searches:
        rows = len(search.live)
        _grow_beams(search, first_row, scores, tokens, ends, settings.beams)
        first_row += rows
