"""The corpora of a study, each with its share of the training tokens and its own filter."""

import math
from collections.abc import Mapping
from typing import Any

from pydantic import Field, ValidationError, model_validator

from taiyaku.config.base import Language, Settings, problems
from taiyaku.config.datasets import DataSet
from taiyaku.config.decoding import Decode
from taiyaku.config.endpoints import Model, endpoint_as_model
from taiyaku.config.filtering import Filter

_OF_THE_ENCODER = {"min", "max", "pooling"}
_FOR_ANY_TEXT = {"deduplicate", "decontaminate"}
_LENGTHS = {"min_length", "max_length"}


class Synthesis(Settings):
    into: Language
    """The language to translate into."""
    model: Model
    """A hub id, a folder or [an endpoint](#endpoints): an encoder-decoder, a CTranslate2 model, an exported
    translator, or any causal model, which gets the study's prompt."""
    prefix: str | None = None
    """For an encoder-decoder: text to put before each source. By default it follows the model's family."""
    decode: Decode = Decode()
    """How the model decodes. An encoder-decoder takes only `beams`, `max_new_tokens` and int8 precision."""
    shards: int = Field(1, ge=1, le=10_000)
    """The number of translating jobs. Each goes on from where it was stopped."""

    _endpoint_as_model = model_validator(mode="before")(endpoint_as_model)


class CorpusUse(Settings):
    share: float | None = Field(None, ge=0, le=1)
    """Its share of the training tokens, which 0 leaves it out of. Corpora without one fill the rest."""
    filter: dict[str, Any] = Field({})
    """Keys of `translation.filter` that differ for this corpus."""
    translate: Synthesis | None = None
    """Make synthetic pairs of this monolingual text, line by line."""
    held_out: int = Field(200, ge=0, le=100_000)
    """For monolingual text: the documents that are kept apart to measure the loss on, up to a tenth."""


class CorpusEntry(CorpusUse, DataSet):
    @property
    def data(self) -> DataSet:
        return DataSet.model_construct(**{key: getattr(self, key) for key in DataSet.model_fields})

    def own_filter(self, common: Filter) -> Filter:
        inherited = common.model_dump(exclude_unset=True)
        if self.filter.get("encoder", common.encoder) != common.encoder:
            inherited = {key: value for key, value in inherited.items() if key not in _OF_THE_ENCODER}
        try:
            return Filter.model_validate(inherited | self.filter)
        except ValidationError as error:
            lines = (f"filter{'.' if ': ' in line else ': '}{line}" for line in problems(error))
            raise ValueError("\n".join(lines)) from None

    def monolingual_filter(self, common: Filter) -> Filter:
        """The study's limits of length are meant for sentences, and would drop whole documents."""
        if unusable := self.filter.keys() - _FOR_ANY_TEXT - _LENGTHS - {"encoder"} or (
            {"encoder"} if self.filter.get("encoder") else set()
        ):
            raise ValueError(f"filter.{min(unusable)}: this needs pairs, and the corpus has one language")
        return Filter.model_validate(
            common.model_dump(include=_FOR_ANY_TEXT) | self.filter | {"encoder": None}
        )


def check_shares(corpora: Mapping[str, CorpusEntry]) -> None:
    total = sum(entry.share or 0 for entry in corpora.values())
    free = [name for name, entry in corpora.items() if entry.share is None]
    is_whole = math.isclose(total, 1, abs_tol=1e-6)
    if total > 1 and not is_whole:
        raise ValueError(f"corpora: the shares add up to {total:g}, which is over 1")
    if is_whole and free:
        raise ValueError(f"corpora: the shares add up to 1, which leaves nothing for {free[0]}")
    if not is_whole and not free:
        raise ValueError(
            f"corpora: the shares add up to {total:g}; make that 1, or leave out the share of a corpus, "
            "which then fills the rest"
        )
