"""A first study that suits some sets of pairs, and this machine."""

import math
import re
import textwrap
from collections.abc import Sequence
from typing import Any

import yaml

from taiyaku.config.errors import UserError
from taiyaku.config.study import parse_study
from taiyaku.data.languages.codes import base_of
from taiyaku.models.shapes import find_shape
from taiyaku.plan.gpu_fit import Gpus, TranslationNeeds, misfits
from taiyaku.plan.survey import Found

FEWEST_PAIRS = 200
MOST_PAIRS_ON_A_CPU = 40_000
_MOST_SFT_PAIRS_ON_A_CPU = 2000

_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# As its model card lists them.
_ENCODED = (
    "ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr ms my "
    "nl no "
    "pl pt ro ru sk sl sq sr sv th tr uk ur vi zh"
)
_ROLES = {
    "test": r"(dev|news)?test(set|data|ing)?|tst|eval(set|uation)?",
    "dev": r"(news)?dev(set)?|val(id(ation)?)?",
    "finetune": r"sft|finetun(e|ing)",
}
_FROM_THE_LARGEST = (
    ("Qwen/Qwen2.5-1.5B", "full"),
    ("Qwen/Qwen2.5-0.5B", "full"),
    ("Qwen/Qwen2.5-0.5B", "lora"),
)
_REMARKS = {
    "small_model": "No GPU is at hand, so a tiny model is trained here. It compares the formats, but is"
    " too weak to use as a translator. To start from a real model, replace this with `model:`.",
    "model": (
        "The largest of a few multilingual models that fits this GPU. Any hub id or folder may replace it."
    ),
    "split": "Pairs that are held out from the corpus.",
    "filter": "The target `filter` shows the similarities, so that you can choose the band before training.",
    "formats": "The ways to write the pairs for pre-training. `original` is none.",
    "seed": "[0, 1, 2] gives verdicts that survive another seed, for three times the work.",
}


def role_of(found: Found) -> str:
    """A file's name says, or else its own folder's, as in test/data.en."""
    words = re.findall("[a-z]+", found.name.name.lower())
    if "train" not in words:
        words.append(found.name.parent.name.lower())
    named = (role for word in words for role, names in _ROLES.items() if re.fullmatch(names, word))
    return next(named, "corpus")


def _named(sets: Sequence[Found], keys: Sequence[dict[str, Any]]) -> dict[str, Any]:
    stems = [
        re.sub("[^a-z0-9]+", "-", each.name.name.lower().split(".")[0]).strip("-")[:30] or "set"
        for each in sets
    ]
    stems = [stem if stem[0].isalpha() else f"set-{stem}" for stem in stems]
    is_clear = len(set(stems)) == len(stems)
    return {
        stem if is_clear else f"{stem}-{number}": own
        for number, (stem, own) in enumerate(zip(stems, keys, strict=True), 1)
    }


def _batch(examples: float, most: int) -> int:
    """Return a power of two that leaves a hundred steps or so."""
    return int(min(most, max(4, 2 ** math.floor(math.log2(max(1, examples / 100))))))


def _at_most(found: Found, pairs: float) -> dict[str, Any]:
    return found.keys | ({"sample": pairs} if found.pairs > pairs else {})


def _data(sets: Sequence[Found], *, on_gpu: bool) -> tuple[dict[str, Any], dict[str, Any], int, int]:
    """Return the keys of the study, those of `finetune`, and the pairs of pre-training and of SFT."""
    own = {role: [each for each in sets if role_of(each) == role] for role in ("corpus", *_ROLES)}
    if not own["corpus"]:
        own["corpus"], own["finetune"] = own["finetune"], []
    if not (corpora := sorted(own["corpus"], key=lambda each: -each.pairs)):
        raise UserError(
            "by their names these are all dev or test sets; add a file to train on, or rename one"
        )
    if corpora[0].pairs < FEWEST_PAIRS:
        raise UserError(
            f"{corpora[0].name} has {corpora[0].pairs} different pairs, and a study needs {FEWEST_PAIRS} "
            "or more"
        )
    most = math.inf if on_gpu else MOST_PAIRS_ON_A_CPU // len(corpora)
    named = _named(corpora, [_at_most(each, most) for each in corpora])
    most_tuned = math.inf if on_gpu else _MOST_SFT_PAIRS_ON_A_CPU
    size = int(min(most, corpora[0].pairs))
    sizes = {
        "test": min(1000, size // 8),
        "dev": min(500, size // 10),
        "finetune": min(10_000 if on_gpu else _MOST_SFT_PAIRS_ON_A_CPU, size // 5),
    }
    split: dict[str, Any] = {part: number for part, number in sizes.items() if not own[part]}
    study: dict[str, Any] = {"corpora": named} if corpora[1:] else {"corpus": next(iter(named.values()))}
    if split:
        study["split"] = split | ({"corpora": list(named)[:1]} if corpora[1:] else {})
    tests = own["test"]
    study["test_sets"] = _named(tests, [each.keys for each in tests]) or {"held-out": {"split": "test"}}
    dev = [each.keys for each in own["dev"]] or [{"split": "dev"}]
    finetune = {
        "train": [_at_most(each, most_tuned) for each in own["finetune"]] or [{"split": "finetune"}],
        "dev": dev if dev[1:] else dev[0],
    }
    tuned_on = int(sum(min(most_tuned, each.pairs) for each in own["finetune"])) or sizes["finetune"]
    return study, finetune, int(sum(min(most, each.pairs) for each in corpora)), tuned_on


def _on_gpu(study: dict[str, Any], pairs: int, tuned_on: int, gpus: Gpus) -> dict[str, Any] | None:
    for model, method in _FROM_THE_LARGEST:
        pretrain = {
            "method": method,
            "block_size": 512,
            "batch_size": _batch(pairs / 8, 64),
            "max_tokens": 10**8,
        }
        finetune = study["finetune"] | {
            "epochs": 1,
            "batch_size": _batch(2 * tuned_on, 64),
            "tunings": [method],
        }
        chosen = {"model": model} | study | {"pretrain": pretrain, "finetune": finetune}
        parsed, shape = parse_study({"name": "first", "translation": chosen}), find_shape(model)
        if parsed.translation and shape:
            needs = TranslationNeeds(parsed.translation, shape)
            jobs = [needs.pretrain(), needs.finetune(0), needs.translate(parsed.translation.tunings[0])]
            if not misfits(jobs, parsed.resources, gpus):
                return chosen
    return None


def _on_cpu(study: dict[str, Any], pairs: int, tuned_on: int) -> dict[str, Any]:
    """These are the settings of configs/small.yaml."""
    blocks = {"block_size": 64, "batch_size": _batch(pairs / 2, 16), "warmup": 0.05}
    finetune = {
        "epochs": 2,
        "batch_size": _batch(4 * tuned_on, 16),
        "schedule": "cosine",
        "warmup": 0.05,
        "evaluations": 4,
    }
    return (
        {"small_model": {"layers": 3, "width": 128, "vocabulary": 3000} | blocks}
        | study
        | {
            "pretrain": blocks | {"epochs": 2, "learning_rate": 0.003},
            "finetune": study["finetune"]
            | finetune
            | {"tunings": [{"name": "full", "learning_rate": 0.0005}]},
        }
    )


def _flow(value: object) -> str:
    return yaml.safe_dump(
        [value], default_flow_style=True, sort_keys=False, allow_unicode=True, width=math.inf
    )[1:-2]


def _written(name: str, study: dict[str, Any], *, on_gpu: bool) -> str:
    lines = [
        "# Keys that are left out take the papers' values; paths start from this folder.",
        f"name: {_flow(name)}",
        "",
        "translation:",
    ]
    order = [
        "languages",
        "model",
        "small_model",
        "corpus",
        "corpora",
        "split",
        "filter",
        "formats",
        "pretrain",
        "finetune",
    ]
    for key in dict.fromkeys(each for each in [*order, *study] if each in study):
        lines += (f"  # {line}" for line in textwrap.wrap(_REMARKS.get(key, ""), 100))
        if key in ("corpora", "finetune", "test_sets"):
            lines += [
                f"  {key}:",
                *(f"    {_flow(inner)}: {_flow(value)}" for inner, value in study[key].items()),
            ]
        else:
            lines.append(f"  {key}: {_flow(study[key])}")
    lines += [] if on_gpu else ["", "resources:", "  threads: 1  # models this small run faster side by side"]
    return "\n".join(lines) + "\n"


def first_config(name: str, languages: Sequence[str], sets: Sequence[Found], gpus: Gpus | None) -> str:
    """A GPU that is too small for every model counts as none."""
    data, finetune, pairs, tuned_on = _data(sets, on_gpu=bool(gpus))
    is_encoded = all(base_of(code) in _ENCODED.split() for code in languages)
    one, other = languages
    study = data | {
        "languages": list(languages),
        "filter": {"encoder": _ENCODER, "min": 0.3, "max": 0.999} if is_encoded else {"encoder": None},
        "formats": ["original", f"{one}-{other}", f"{other}-{one}", "mix"],
        "finetune": finetune,
        "decode": {"max_new_tokens": min(512, max(32, max(each.longest for each in sets) * 2 // 3))},
        "seed": 0,
    }
    if not gpus:
        return _written(name, _on_cpu(study, pairs, tuned_on), on_gpu=False)
    chosen = _on_gpu(study, pairs, tuned_on, gpus)
    return _written(name, chosen, on_gpu=True) if chosen else first_config(name, languages, sets, None)
