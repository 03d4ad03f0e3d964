"""`taiyaku.Translator`, and the model behind it, which `taiyaku translate` also works with."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from taiyaku.api.manners import as_a_library, texts
from taiyaku.api.options import named_endpoint
from taiyaku.config.base import describe, language_pair
from taiyaku.config.decoding import Decode
from taiyaku.config.errors import UserError
from taiyaku.config.outside import Outside, own_prompt
from taiyaku.config.stage import use_no_hub_kernels
from taiyaku.data.own_files import expanded
from taiyaku.models.endpoints.folder import write_endpoint
from taiyaku.models.files.fetch import locate_model, model_source
from taiyaku.models.files.folder import read_notes, scored_decoding, tuned_prompt
from taiyaku.models.files.kinds import TRANSLATORS, check_kind, kind_of
from taiyaku.models.files.tokenizer import has_chat_template
from taiyaku.models.generation.generator import Manner
from taiyaku.translation.documents.formats import translate_lines

if TYPE_CHECKING:
    from taiyaku.models.generation.protected import Translate

_OPTIONS = ("pair", "prompt", "prefix", "endpoint", "key", "max_new_tokens", "beams", "precision")
_MOST_WARNINGS = 5


def _decoding(model: Path, **options: object) -> Decode:
    given = {name: value for name, value in options.items() if value is not None}
    if (kind := kind_of(model)) == "endpoint" and (unknown := given.keys() - {"max_new_tokens"}):
        raise UserError(f"--{min(unknown)}: the OpenAI protocol has no such field")
    # As a study would decode with it.
    usual = Decode(beams=Outside.model_fields["beam_size"].default if kind == "encoder-decoder" else 1)
    # --beams chooses a search, in place of any sampling.
    search = {"temperature": 0.0} if "beams" in given else {}
    try:
        return Decode.model_validate((scored_decoding(model) or usual).model_dump() | search | given)
    except ValidationError as error:
        raise UserError(describe(error, "--")) from None


class ChosenModel:
    """Making one checks all that needs no weights."""

    def __init__(
        self,
        model: str,
        *,
        prompt: str | None,
        prefix: str | None,
        chat_template: bool,
        endpoint: str | None,
        key: str | None,
        **decoding: object,
    ) -> None:
        if key and not endpoint:
            raise UserError("--key: only an --endpoint takes a key")
        if endpoint:
            self._scratch = tempfile.TemporaryDirectory()
            self.folder = write_endpoint(named_endpoint(endpoint, model, key), Path(self._scratch.name))
        else:
            if not expanded(model).is_dir():
                model_source(model, "MODEL")
            self.folder = locate_model(model)[0]
        self.decode = _decoding(self.folder, **decoding)
        try:
            self._prompt = prompt and own_prompt(prompt)
        except ValueError as error:
            raise UserError(f"--prompt: {error}") from None
        check_kind(str(self.folder), self.folder, TRANSLATORS)
        self.folder = self.folder.absolute()
        self._prefix, self._chat_template, self._notes = prefix, chat_template, read_notes(self.folder)
        self._opened: dict[str, Translate] = {}

    @property
    def tuned_pairs(self) -> list[str]:
        return list(self._notes.prompts) if self._notes else []

    def check(self, pair: str) -> None:
        language_pair(pair)
        chats = self._chat_template and has_chat_template(self.folder)
        if not self._prompt and (self._notes or (kind_of(self.folder) in ("causal", None) and not chats)):
            try:
                tuned_prompt(self.folder, pair)
            except UserError as error:
                raise UserError(
                    f"{error}; give one with --prompt, as in 'English: {{source}}\\nGerman:'"
                ) from None

    def translator(self, pair: str) -> "Translate":
        """All pairs share the weights, which the first one loads."""
        if pair not in self._opened:
            self.check(pair)
            # Some architectures would fetch kernels of their own accord.
            use_no_hub_kernels()
            from taiyaku.models.generation.back_ends import forget_models
            from taiyaku.models.generation.translator import Asking, open_translator

            if not self._opened:
                # The folder may hold another model than when it was last opened.
                forget_models()
            asking = Asking(prompt=self._prompt, prefix=self._prefix, chat_template=self._chat_template)
            self._opened[pair] = open_translator(self.folder, pair, Manner(self.decode), asking)
        return self._opened[pair]


class Translator:
    """A model that is loaded once, and translates with the prompt and the decoding that it was scored with.

    - `model`: A folder in `results/NAME/translation/models`, an export, or any model's folder or hub id. With
      `endpoint`, its name there.
    - `chat_template`: `False` gives a chat model the prompt as running text.

    The others are [the options of `taiyaku translate`](commands.md#taiyaku-translate). A model that Taiyaku
    tuned is loaded here, and any other with its first translation.
    """

    def __init__(
        self,
        model: str | os.PathLike[str],
        *,
        max_new_tokens: int | None = None,
        beams: int | None = None,
        precision: str | None = None,
        prompt: str | None = None,
        prefix: str | None = None,
        chat_template: bool = True,
        endpoint: str | None = None,
        key: str | None = None,
    ) -> None:
        with as_a_library(_OPTIONS):
            self._model = ChosenModel(
                os.fspath(model),
                prompt=prompt,
                prefix=prefix,
                chat_template=chat_template,
                endpoint=endpoint,
                key=key,
                max_new_tokens=max_new_tokens,
                beams=beams,
                precision=precision,
            )
            for pair in self.pairs:
                self._model.translator(pair)

    @property
    def pairs(self) -> list[str]:
        """The directions that Taiyaku tuned the model for, if it did."""
        return self._model.tuned_pairs

    def translate(self, sources: Iterable[str], pair: str | None = None) -> list[str]:
        """Return a translation for each source, which is taken as one segment. That of a blank one is empty.

        `pair` may be left out for a model that was tuned for one direction. An output that is cut off,
        comes out empty or changes a placeholder gives a `DataWarning`.
        """
        with as_a_library(_OPTIONS) as warn:
            lines, faults = texts(sources, "sources"), list[str]()
            if pair is None and len(self.pairs) != 1:
                raise UserError(f"give a --pair, such as {' or '.join(self.pairs or ['en-de'])}")
            translations = list(
                translate_lines(
                    [lines],
                    self._model.translator(pair or self.pairs[0]),
                    lambda number, fault: faults.append(f"sources[{number - 1}]: {fault}"),
                    lambda _: None,
                )
            )
            if faults:
                more = len(faults) - _MOST_WARNINGS
                warn("; ".join(faults[:_MOST_WARNINGS]) + f"; and {more:,} more" * (more > 0))
        return translations
