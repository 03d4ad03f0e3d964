"""Check the settings against the model's config and tokenizer, before any job. The stages do so again."""

from collections.abc import Iterator, Sequence
from itertools import islice

from taiyaku.config.errors import UserError
from taiyaku.config.training import ALL_LAYERS, Lora
from taiyaku.config.translation import Translation
from taiyaku.data.download import locate
from taiyaku.data.own_files import expanded
from taiyaku.data.rows import read_rows
from taiyaku.models.files.hub import cached_config
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.shapes import Shape, find_context, find_shape
from taiyaku.plan.study_data import Resolved
from taiyaku.translation.training.coverage import SAMPLE_SIZE, Coverage, by_language, coverage

_OUTPUT_LAYER = "lm_head"


def starting_shape(config: Translation) -> Shape | None:
    if small := config.small_model:
        width = small.width
        return Shape("gpt_neox", small.layers, width, 4 * width, small.vocabulary, width, width, tied=True)
    return find_shape(config.model)


def _adapters(config: Translation) -> Iterator[tuple[str, Lora]]:
    if config.pretrain.method != "full" and config.pretrained_formats:
        yield "pretrain", config.pretrain.lora
    for number, tuning in enumerate(config.tunings):
        if tuning.method != "full":
            own = tuning.lora and "targets" in tuning.lora.model_fields_set
            yield (
                f"finetune.tunings[{number}]" if own else "finetune",
                config.sft(tuning).lora,
            )


def check_model(config: Translation) -> None:
    if not config.finetune:
        return
    # A small model has GPT-NeoX's default context.
    context = 2048 if config.small_model else find_context(config.model)
    if context and config.pretrain.block_size > context and config.pretrained_formats:
        raise UserError(f"translation.pretrain.block_size: the model takes at most {context} tokens")
    if not (shape := starting_shape(config)):
        return
    for key, lora in _adapters(config):
        for target in lora.targets or []:
            if target not in (ALL_LAYERS, _OUTPUT_LAYER) and not shape.adapted([target]):
                names = sorted({linear.name.rpartition(".")[2] for linear in shape.linears})
                raise UserError(
                    f"translation.{key}.lora.targets: no layer is called {target}; "
                    f"the linear layers of {shape.kind} are {', '.join(names)}"
                )


def find_coverage(config: Translation, corpora: Sequence[Resolved]) -> list[Coverage]:
    """Try the tokenizer on the first rows of each corpus, if both are at hand. Uses no network."""
    folder = expanded(config.model)
    at_hand = [each for each in corpora if not each.source.hub and all(map(locate, each.source.remote_files))]
    if config.small_model or not at_hand:
        return []
    if not folder.is_dir():
        cached = cached_config(config.model)
        if not cached or not any(cached.parent.glob("tokenizer*")):
            return []
        folder = cached.parent
    tokenizer, found = Tokenizer(folder), list[Coverage]()
    for source, languages in at_hand:
        rows = islice(read_rows(source, languages, complete=False, warn=lambda _: None), SAMPLE_SIZE)
        found += coverage(tokenizer, config.model, list(rows), languages)
    return by_language(found)
