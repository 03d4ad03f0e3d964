"""The Generator over an endpoint."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from taiyaku.config.errors import UserError
from taiyaku.data.digests import digest_json
from taiyaku.models.endpoints.client import STILL_REASONING, Reply, Request, message
from taiyaku.models.endpoints.folder import read_endpoint
from taiyaku.models.endpoints.labels import label_log_probabilities, matched_label
from taiyaku.models.endpoints.replies import Replies
from taiyaku.models.files.kinds import kind_of
from taiyaku.models.generation.generator import (
    TOO_LONG,
    Generated,
    Generator,
    Judged,
    LabelScoring,
    Manner,
    Shot,
    Use,
)
from taiyaku.models.progress import progress_bar

LABEL_TOKENS = 32
"""Room for a label, and for a few words before it."""

# The most that OpenAI and vLLM give.
_ALTERNATIVES = 20
_LABELS_SHARE = 0.5
# After so many replies, a server that answers under half is not worth paying for the rest.
_TRIAL = 40


def _conversation(text: str, shots: Sequence[Shot]) -> list[dict[str, str]]:
    turns = [turn for asked, answer in shots for turn in (message(asked), message(answer, "assistant"))]
    return [*turns, message(text)]


class Served(Generator):
    """Of the decoding settings it takes `max_new_tokens`, `temperature`, `top_p` and `seed`."""

    def __init__(self, model: Path, use: Use, manner: Manner) -> None:
        super().__init__(model, use, manner)
        self._endpoint = read_endpoint(model)
        self._replies = Replies(self._endpoint, manner.replies)
        self._usage = Counter(requests=0, tokens_read=0, tokens_written=0)
        self.facts |= {"endpoint": str(self._endpoint), "usage": self._usage, "served_as": [], "warnings": []}

    @classmethod
    def opens(cls, model: Path, use: Use) -> bool:
        return kind_of(model) == "endpoint"

    def _warn(self, text: str) -> None:
        self.facts["warnings"] = list(dict.fromkeys([*self.facts["warnings"], f"{self._endpoint} {text}"]))

    def _note(self, reply: Reply, limit: int) -> None:
        self._usage.update(requests=1, tokens_read=reply.usage[0], tokens_written=reply.usage[1])
        if reply.model and reply.model not in self.facts["served_as"]:
            self.facts["served_as"] = sorted([*self.facts["served_as"], reply.model])
        if reply.usage[1] > limit + 1 and not {"max_tokens", "max_completion_tokens"} & {
            *self._endpoint.options
        }:
            self._warn(f"ignored the limit of {limit} tokens, so its outputs had more room than others'.")

    def _check_answering(self, replies: Sequence[Reply]) -> None:
        lacking = [reply for reply in replies if reply.unanswered or reply.too_long]
        if len(replies) >= _TRIAL and 2 * len(lacking) > len(replies):
            [(reason, count)] = Counter(reply.unanswered or TOO_LONG for reply in lacking).most_common(1)
            advice = next((f". It {reply.complaint}" for reply in lacking if reply.complaint), "")
            advice += "; set `reasoning_tokens`, or turn reasoning off in `options`" * (
                reason == STILL_REASONING
            )
            raise UserError(f"{count:,} of {len(replies):,} requests to {self._endpoint} {reason}{advice}")

    def _ask(self, requests: Sequence[Request], limit: int) -> list[Reply]:
        limit += self._endpoint.reasoning_tokens
        first: list[Reply] = []
        with progress_bar(self.manner.label, len(requests), "request") as bar:

            def heard(reply: Reply) -> None:
                self._note(reply, limit)
                bar.update()
                if len(first) < _TRIAL:
                    first.append(reply)
                    self._check_answering(first)

            replies = self._replies.to([{**each, "max_tokens": limit} for each in requests], heard)
        self._check_answering(replies)
        if len(self.facts["served_as"]) > 1:
            self._warn(f"answered as more than one model: {', '.join(self.facts['served_as'])}.")
        return replies

    def _sampling(self, text: str, seed: int) -> Request:
        decode = self.manner.decode
        if not decode.temperature:
            return {"temperature": 0}
        own = int(digest_json([decode.seed, seed, text])[:7], 16)
        return {"temperature": decode.temperature, "top_p": decode.top_p, "seed": own}

    def generate(
        self, texts: Sequence[str], shots: Sequence[Shot] = (), seeds: Sequence[int] | None = None
    ) -> list[Generated]:
        decode = self.manner.decode
        self.facts["decode"] = decode.model_dump(include={"max_new_tokens", "temperature", "top_p", "seed"})
        requests = [
            {"messages": _conversation(text, shots), **self._sampling(text, seed)}
            for text, seed in zip(texts, seeds or [0] * len(texts), strict=True)
        ]
        return [
            Generated(reply.text, reply.cut_off, reply.too_long, reply.unanswered)
            for reply in self._ask(requests, decode.max_new_tokens)
        ]

    def score(
        self, texts: Sequence[str], labels: Sequence[str], scoring: LabelScoring, shots: Sequence[Shot] = ()
    ) -> list[Judged]:
        fields = {"temperature": 0, "logprobs": True, "top_logprobs": _ALTERNATIVES}
        requests = [{"messages": _conversation(text, shots), **fields} for text in texts]
        limit = max(LABEL_TOKENS, *(len(label.encode()) + 1 for label in labels))
        return [_judged(reply, labels) for reply in self._ask(requests, limit)]


def _judged(reply: Reply, labels: Sequence[str]) -> Judged:
    if reply.too_long or reply.unanswered:
        return Judged((), reply.too_long, reply.unanswered)
    scores = label_log_probabilities(reply.tokens, labels)
    if sum(math.exp(score) for score in scores if score is not None) >= _LABELS_SHARE:
        return Judged(scores, raw=reply.text)
    # The model would rather say something else first. A "B" far down its list is then no vote for "bad".
    named, whole = (
        matched_label(reply.text, labels),
        label_log_probabilities(reply.tokens, labels, whole=True),
    )
    if named is None and any(score is not None for score in whole):
        return Judged(whole, raw=reply.text)
    return Judged(
        [0.0 if each == named else None for each in range(len(labels))], raw=reply.text, matched=True
    )
