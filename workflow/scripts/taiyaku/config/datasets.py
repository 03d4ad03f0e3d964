"""How a config names a data set, and how much of the corpus it holds out."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, field_validator, model_validator

from taiyaku.config.base import Language, Name, Settings, WholeNumber, seldom
from taiyaku.config.files import PaddedNumber

Column = int | str
SplitPart = Literal["finetune", "dev", "test"]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
HUB = "hf:"
MAX_TEST_SEGMENTS, MAX_TEST_CHARACTERS = 500_000, 50_000_000


def _listed(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


Trust = Annotated[tuple[Literal["alignment", "languages"], ...], BeforeValidator(_listed)]


def check_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"{name!r} is not a text encoding; try utf-8, cp932 or utf-16") from None
    return name


def _sha256(value: object) -> str:
    if not (isinstance(value, str) and re.fullmatch("[0-9a-fA-F]{64}", value)):
        raise ValueError(f"{value!r:.80} is not a SHA-256; give the 64 characters that sha256sum prints")
    return value.lower()


def _column(value: object) -> object:
    column = int(value) if isinstance(value, PaddedNumber) else value
    if not (isinstance(column, str) and column.strip()) and not (type(column) is int and column > 0):
        raise ValueError(f"{value!r} is not a column; give a name in quotes, or a number from 1")
    return column


class HubSet(Settings):
    """One split of a data set on the Hugging Face hub: `hf:ID:CONFIG:SPLIT@REVISION`, or these keys."""

    id: str = Field(pattern=r"^[\w.-]+(/[\w.-]+)?$")
    """Such as `Helsinki-NLP/opus-100`."""
    config: str | None = None
    """Such as `de-en`, if the set has several."""
    split: str = Field(pattern=r"^[\w.-]+$")
    """Such as `train` or `test`."""
    revision: str | None = None
    """A commit, tag or branch. By default the newest, which a study then keeps to."""

    def __str__(self) -> str:
        name = ":".join(filter(None, [self.id, self.config, self.split]))
        return HUB + name + (f"@{self.revision}" if self.revision else "")

    @model_validator(mode="before")
    @classmethod
    def _expand_short_form(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        name, _, revision = value.removeprefix(HUB).partition("@")
        if len(parts := name.split(":")) not in (2, 3):
            raise ValueError(
                f"write {value} as hf:ID:CONFIG:SPLIT, or as hf:ID:SPLIT if the set has no configs"
            )
        config = parts[1] if len(parts) == 3 else None
        return {"id": parts[0], "config": config, "split": parts[-1], "revision": revision or None}


class DataSet(Settings):
    """A catalogue name, a path, a list of aligned paths, or a mapping with these keys."""

    name: str | None = None
    """A set in the catalogue, such as `tatoeba` or `bsd/dev`."""
    path: str | tuple[str, ...] | dict[Language, tuple[str, ...]] | None = None
    """A file, folder or pattern of your own, or aligned ones in the order of `languages`. Or those
    by language, where a list is several references: `{en: t.en, de: [t.A.de, t.B.de]}`."""
    hub: HubSet | None = seldom(None)
    """A set on the Hugging Face hub, in place of a `name` or `path`."""
    split: SplitPart | None = None
    """That part of the pairs held out from the corpus, in place of a `name` or `path`."""
    languages: Annotated[tuple[Language, ...] | None, BeforeValidator(_listed)] = seldom(None)
    """The study's languages that it holds. By default those that `path`, `columns` or the catalogue names,
    or else all."""
    directions: Annotated[tuple[str, ...] | None, BeforeValidator(_listed)] = seldom(None)
    """For a test set: those to test, as in `[en-xx, xx-en, de-fr]`. By default, the tuned ones that it
    holds. One that no system is tuned for is zero-shot."""
    encoding: Annotated[str, AfterValidator(check_encoding)] = "utf-8"
    """The text encoding of the files in `path`, such as `cp932`."""
    columns: tuple[Column, ...] | dict[str, Column | tuple[Column, ...]] | None = None
    """The columns that hold the text, by name or by number from 1: a list in the order of `languages`, or a
    mapping such as `{en: 4, ja: 5}`. Needed only when no header names the languages. In a mapping, a list
    is several references."""
    sheet: str | None = seldom(None)
    """The sheet of a workbook in which several fit, or a pattern such as `"*"`."""
    num_refs: dict[Language, Annotated[WholeNumber, Field(ge=1)]] | None = seldom(None)
    """How many references each line of a language's file holds between tabs, as in `{de: 2}`."""
    trust: Trust = seldom(())
    """[Checks](data.md#checks) that only warn, of `alignment` and `languages`."""
    urls: dict[str, str] = Field(default_factory=dict)
    """Other addresses for the files of a catalogue set, by file name. The checksums still apply."""
    checksums: dict[str, Annotated[str, BeforeValidator(_sha256)]] = Field(default_factory=dict)
    """The SHA-256 to expect of a catalogue set's file, by file name. Results say if it replaces another."""
    size: Annotated[WholeNumber, Field(gt=0)] | None = None
    """The number of pairs to expect in a catalogue set. Results say if it is not the published number."""
    sample: Annotated[WholeNumber, Field(gt=0)] | None = None
    """Use a random sample of this size. A set with other pairs for each direction gives this many of each."""
    seed: Seed = 0
    """The seed of that sample."""
    decontaminate: bool = True
    """For a dev or test set: drop the training pairs that share a sentence with it, and for a test set the
    dev pairs too."""

    @property
    def overrides_catalogue(self) -> bool:
        return bool(self.urls or self.checksums or self.size)

    @model_validator(mode="before")
    @classmethod
    def _expand_short_forms(cls, value: object) -> object:
        if isinstance(value, str) and value.startswith(HUB):
            return {"hub": value}
        if isinstance(value, str):
            # Catalogue names hold no dot. A name that the catalogue lacks is tried as a path later.
            return {"path" if re.search(r"[.*?]|^[/~]", value) else "name": value}
        if isinstance(value, list | tuple):
            return {"path": value}
        if (
            isinstance(value, dict)
            and "hub" in value
            and (beside := value.keys() & {"config", "split", "revision"})
        ):
            raise ValueError(
                f"`{min(beside)}` goes inside `hub`, as in {{hub: {{id: ID, config: de-en, split: test}}}}"
            )
        if not isinstance(value, dict | cls):
            raise ValueError(f"{value!r} is not a catalogue name, a path, a list of two paths or a mapping")
        return value

    @field_validator("path", mode="before")
    @classmethod
    def _paths(cls, value: object) -> object:
        if isinstance(value, dict):
            by_language = {
                key: each if isinstance(each, list | tuple) else [each] for key, each in value.items()
            }
            if not all(each and all(isinstance(p, str) and p for p in each) for each in by_language.values()):
                raise ValueError(f"give each language a path, or a list of references, not {value!r:.80}")
            return by_language
        if isinstance(value, list | tuple) and len(value) == 1:
            value = value[0]
        paths = value if isinstance(value, list | tuple) else [value]
        if value is not None and not (paths and all(isinstance(p, str) and p for p in paths)):
            raise ValueError(f"give one path, or a list of aligned files, not {value!r:.80}")
        return value

    @field_validator("columns", mode="before")
    @classmethod
    def _names_or_numbers(cls, value: object) -> object:
        if value is None:
            return None
        if not isinstance(value, list | tuple | dict):
            raise ValueError("give a list such as [4, 5], or a mapping such as {en: source, ja: target}")
        if isinstance(value, dict):
            return {
                key: list(map(_column, each)) if each and isinstance(each, list | tuple) else _column(each)
                for key, each in value.items()
            }
        return [_column(column) for column in value]

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(origin is not None for origin in (self.name, self.path, self.split, self.hub)) != 1:
            raise ValueError("give exactly one of `name`, `path`, `hub` and `split`")
        if self.path is None and ((self.columns is not None and not self.hub) or self.encoding != "utf-8"):
            raise ValueError("`columns` and `encoding` describe a file of your own, so they need `path`")
        if self.path is None and (self.sheet or self.num_refs):
            raise ValueError("`sheet` and `num_refs` describe a file of your own, so they need `path`")
        if self.overrides_catalogue and self.name is None:
            raise ValueError("`urls`, `checksums` and `size` describe a catalogue set, so they need `name`")
        if self.languages is not None and not 0 < len(self.languages) == len(set(self.languages)):
            raise ValueError("`languages` needs one code or more, each of them once")
        if self.directions == ():
            raise ValueError("`directions` is empty; leave it out, or the whole set")
        if self.split is not None and self.languages:
            raise ValueError("`languages` does not apply to `split`, which has those of its corpora")
        if self.split is not None and self.sample is not None:
            raise ValueError("`sample` does not apply to `split`; set that part's size in the split itself")
        return self


def _one_or_several(value: object) -> DataSet | list[DataSet]:
    """A list of nothing but paths is one set of aligned files."""
    if isinstance(value, list) and not all(isinstance(each, str) for each in value):
        return TypeAdapter(list[DataSet]).validate_python(value)
    return DataSet.model_validate(value)


DataSets = Annotated[DataSet | list[DataSet], BeforeValidator(_one_or_several)]


def each_set(sets: DataSet | list[DataSet]) -> list[DataSet]:
    return sets if isinstance(sets, list) else [sets]


class Split(Settings):
    """Pairs held out from the corpus. The parts share no sentence of any language."""

    corpora: list[Name] | None = seldom(None)
    """The corpora that each give this many rows. By default, all that are parallel and not synthetic."""
    test: int = Field(default=0, ge=0)
    """Pairs held out for testing. They are drawn first, so the other counts never change them."""
    dev: int = Field(default=0, ge=0)
    """Pairs held out for choosing the best checkpoint."""
    finetune: int = Field(default=0, ge=0)
    """Pairs held out for supervised fine-tuning."""
    finetune_from_band: bool = True
    """Draw those from inside the similarity band, if there is one. `false` lets misaligned pairs in."""
    seed: Seed = 0
    """The seed of the draw."""
