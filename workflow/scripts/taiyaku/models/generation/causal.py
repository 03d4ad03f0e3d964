"""The Generator over a causal model: one that carries text on, or answers messages."""

from collections.abc import Sequence
from pathlib import Path

from taiyaku.config.decoding import Decode
from taiyaku.models.files.loading import context_length, load_for_inference
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.generation.chat import prompt_encoder
from taiyaku.models.generation.decoder import decode
from taiyaku.models.generation.generator import (
    Answering,
    Continuing,
    Generated,
    Generator,
    Judged,
    LabelScoring,
    Manner,
    Shot,
    Use,
)
from taiyaku.models.generation.label_scores import first_tokens, label_scores, whole_labels
from taiyaku.models.generation.search import LineEnds

# What `generate` in Transformers uses for a model that names none.
_DEFAULT_TOP_K = 50


class _Causal(Generator):
    def __init__(self, model: Path, use: Use, manner: Manner, tokenizer: Tokenizer) -> None:
        super().__init__(model, use, manner)
        self._tokenizer = tokenizer
        self._network = load_for_inference(model, manner.decode.precision)
        self._context = context_length(self._network)
        dtype = str(self._network.dtype).removeprefix("torch.")
        self.facts["precision"] = "int8" if manner.decode.precision == "int8" else dtype

    def bare(self, template: str) -> str:
        return self._tokenizer.without_bos(template)

    def context_taken(self, text: str) -> tuple[int, int] | None:
        return (len(self._tokenizer.encode([text])[0]), self._context) if self._context else None


class Completion(_Causal):
    def __init__(self, model: Path, use: Continuing, manner: Manner) -> None:
        super().__init__(model, use, manner, Tokenizer(model))
        self._line_ends = self._find_line_ends() if use.one_line else None

    @classmethod
    def opens(cls, model: Path, use: Use) -> bool:
        return isinstance(use, Continuing)

    def _find_line_ends(self) -> LineEnds:
        vocabulary = range(self._network.config.get_text_config().vocab_size)
        texts = {token: self._tokenizer.decode([token]) for token in vocabulary}
        return LineEnds(
            [token for token, text in texts.items() if "\n" in text],
            [token for token, text in texts.items() if not text.strip()],
        )

    def generate(
        self, texts: Sequence[str], shots: Sequence[Shot] = (), seeds: Sequence[int] | None = None
    ) -> list[Generated]:
        tokenizer, manner = self._tokenizer, self.manner
        outputs = decode(
            self._network,
            tokenizer.encode(texts),
            tokenizer.stops,
            manner.decode,
            manner.batch_size,
            seeds,
            manner.label,
            line_ends=self._line_ends,
        )
        return [Generated(tokenizer.decode(output.tokens), output.truncated) for output in outputs]


class Chat(_Causal):
    def __init__(self, model: Path, use: Answering, manner: Manner) -> None:
        self._encoder = prompt_encoder(model, use.chat_template, use.whole_template)
        super().__init__(model, use, manner, self._encoder.tokenizer)
        self._model_defaults = use.model_defaults
        self.facts["chat_template"] = self._encoder.uses_template

    @classmethod
    def opens(cls, model: Path, use: Use) -> bool:
        return isinstance(use, Answering)

    def _fitting(self, lengths: Sequence[int]) -> list[int]:
        return [index for index, length in enumerate(lengths) if length <= (self._context or length)]

    def _decoding(self) -> tuple[Decode, float]:
        """Return the decoder's settings and the repetition penalty."""
        if not self._model_defaults:
            return self.manner.decode, 1.0
        own = self._network.generation_config
        top_k = _DEFAULT_TOP_K if own.top_k is None else own.top_k
        return self.manner.decode.model_copy(update={"top_k": top_k or None}), own.repetition_penalty or 1.0

    def generate(
        self, texts: Sequence[str], shots: Sequence[Shot] = (), seeds: Sequence[int] | None = None
    ) -> list[Generated]:
        settings, penalty = self._decoding()
        self.facts["decode"] = settings.model_dump(exclude={"precision"}) | {"repetition_penalty": penalty}
        rows = self._encoder.with_shots(shots).encode(texts)
        # A longer instruction must not leave its answer less room than a shorter one does.
        fitting = self._fitting([len(row) + settings.max_new_tokens for row in rows])
        outputs = decode(
            self._network,
            [rows[index] for index in fitting],
            self._encoder.stops,
            settings,
            self.manner.batch_size,
            seeds and [seeds[index] for index in fitting],
            self.manner.label,
            penalty,
        )
        answers = [Generated("", False, too_long=True)] * len(texts)
        for index, output in zip(fitting, outputs, strict=True):
            answers[index] = Generated(self._tokenizer.decode(output.tokens), output.truncated)
        return answers

    def score(
        self, texts: Sequence[str], labels: Sequence[str], scoring: LabelScoring, shots: Sequence[Shot] = ()
    ) -> list[Judged]:
        encode = whole_labels if scoring == "whole" else first_tokens
        choices = encode(self._encoder.with_shots(shots), texts, labels)
        fitting = self._fitting([choice.length for choice in choices])
        scores = label_scores(
            self._network, [choices[index] for index in fitting], self.manner.batch_size, self.manner.label
        )
        by_place = dict(zip(fitting, scores, strict=True))
        return [Judged(by_place.get(index, ()), index not in by_place) for index in range(len(texts))]
