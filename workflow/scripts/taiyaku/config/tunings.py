"""Settings of supervised fine-tuning (SFT), and the tunings that vary them."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, create_model, model_validator

from taiyaku.config.base import Name, Settings
from taiyaku.config.datasets import DataSet, DataSets
from taiyaku.config.filtering import Band
from taiyaku.config.training import Beta, Lora, Method, Training

PAPER_RATES: dict[Method, float] = {"full": 3e-5, "lora": 2e-4, "qlora": 2e-4}


class Sft(Training):
    train: list[DataSet] = Field(min_length=1)
    """The data sets to train on. Two aligned files are one data set, so they nest: `[[a.en, a.ja]]`."""
    dev: DataSets
    """The data set whose loss chooses the model, or a list of such, each written as a mapping."""
    directions: list[str] | None = Field(None, min_length=1)
    """The directions that one model learns, and is tested in. By default, those from and to the hub that
    `train` holds, which `en-xx` and `xx-en` also stand for."""
    decontaminate: bool = True
    """Drop training pairs that share a side with a dev or test set. They are counted either way."""
    max_length: int = Field(2048, ge=2)
    """Examples with more tokens than this, or than the model's context, are dropped and counted."""
    lora: Lora = Lora()
    """The adapter, in tunings whose method is `lora` or `qlora`."""
    epochs: int = Field(5, ge=1)
    """Passes over the training data."""
    batch_size: int = Field(64, ge=1)
    """Examples in one optimiser step, however they are split to fit the memory."""
    learning_rate: float | None = Field(None, gt=0)  # type: ignore[assignment]
    """The peak rate of AdamW. By default 3e-5 for `full` and 2e-4 for an adapter. One rate cannot serve both,
    so with tunings of both kinds give it in each tuning."""
    schedule: Literal["cosine", "inverse_sqrt"] = "inverse_sqrt"
    """How the rate falls after the warm-up."""
    betas: tuple[Beta, Beta] = (0.9, 0.999)
    """AdamW's decay rates."""
    keep: Literal["last", "best"] = "best"
    """Which model is kept: the last, or the one with the lowest dev loss."""


class NamedTuning(Settings):
    name: Name
    """The tuning's name. Any key of `finetune` may stand beside it, and then holds for this tuning alone."""
    method: Method
    """Train all weights, an adapter, or an adapter on 4-bit weights. A method's own name implies it."""
    formats: list[Name] | None = Field(None, min_length=1)
    """The formats that get this tuning. By default, all that are compared."""
    corpus_band: Band | None = None
    """In place of `train`: the corpus's pairs in this band of similarity, as `{min: 0.76, max: 0.95}`."""


def _expand(value: Any) -> Any:
    value = {"name": value} if isinstance(value, str) else value
    if isinstance(value, dict) and value.get("name") in get_args(Method):
        if value.get("method", value["name"]) != value["name"]:
            raise ValueError(f"the tuning called {value['name']} cannot have another method; rename it")
        return value | {"method": value["name"]}
    return value


# Every key of Sft, checked in the same way, but optional.
_overrides: dict[str, Any] = {
    name: (Annotated[field.annotation, *field.metadata, Field()], None)
    for name, field in Sft.model_fields.items()
}
if TYPE_CHECKING:

    class Tuning(NamedTuning, Sft): ...

else:
    Tuning = create_model("Tuning", __base__=NamedTuning, **_overrides)


class Finetune(Sft):
    tunings: list[Annotated[Tuning, BeforeValidator(_expand)]] = Field(
        ["full", "lora"], min_length=1, validate_default=True
    )
    """The ways of tuning that the formats get."""

    @model_validator(mode="after")
    def _no_rate_for_both_methods(self) -> Self:
        sharing = [tuning for tuning in self.tunings if "learning_rate" not in tuning.model_fields_set]
        if self.learning_rate and len({tuning.method == "full" for tuning in sharing}) > 1:
            rates: dict[Method, float] = {**PAPER_RATES, "full": self.learning_rate}
            written = ", ".join(f"`learning_rate: {rates[each.method]:g}` in {each.name}" for each in sharing)
            raise ValueError(
                "learning_rate: one rate would serve both full tuning and an adapter, which needs a higher "
                f"one. Give it in each tuning: {written}. A tuning with keys is written as in "
                f"`tunings: [{{name: full, learning_rate: {self.learning_rate:g}}}, ...]`"
            )
        return self

    def for_tuning(self, tuning: NamedTuning) -> Sft:
        """Return the settings with one tuning's overrides applied."""
        values = {name: getattr(self, name) for name in Sft.model_fields}
        values |= {name: getattr(tuning, name) for name in tuning.model_fields_set & Sft.model_fields.keys()}
        values["lora"] = self.lora.model_dump() | values["lora"].model_dump(exclude_unset=True)
        values["learning_rate"] = values["learning_rate"] or PAPER_RATES[tuning.method]
        return Sft(**values)
