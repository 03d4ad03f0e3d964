"""Stage: list each pre-training's mixture, as it was asked for and as it was trained."""

from taiyaku.config.base import Settings
from taiyaku.config.stage import Facts, Job, Stage, read_record
from taiyaku.stats.tables import write_table

STAGE = Stage("mixture_table", version=1)

COLUMNS = (
    *("model", "corpus", "kind", "languages", "share"),
    *("tokens", "planned_share", "passes", "trained_tokens", "trained_share"),
)
_NOTABLE = 0.1
"""As a part of a share, or of a pass."""


class Ingredient(Settings):
    corpus: str
    kind: str
    languages: str
    share: float | None


class StageSettings(Settings):
    models: list[tuple[str, list[Ingredient]]]
    """The name of each folder after --pretrained, and its corpora."""


def run(settings: StageSettings, job: Job) -> Facts:
    rows, languages = [], {}
    passes: dict[str, float] = {}
    missed: dict[str, str] = {}
    for (model, ingredients), folder in zip(settings.models, job.inputs["pretrained"], strict=True):
        facts = read_record(folder)["facts"]
        # One corpus, which a sweep's other mixtures may leave alone, is taken whole.
        alone = {"held": [None], "wanted": [1], "trained": [None]}
        mixture = facts.get("mixture", alone)
        counts = zip(ingredients, mixture["held"], mixture["wanted"], mixture["trained"], strict=True)
        for ingredient, held, wanted, trained in counts:
            planned = wanted / sum(mixture["wanted"])
            share = trained / sum(mixture["trained"]) if held else 1.0
            seen = wanted / held if held else 1.0
            cells = (model, *dict(ingredient).values(), held, planned, seen, trained, share)
            rows.append(dict(zip(COLUMNS, cells, strict=True)))
            passes[ingredient.corpus] = max(seen, passes.get(ingredient.corpus, 0))
            if ingredient.share and abs(share - planned) > _NOTABLE * planned:
                missed.setdefault(
                    ingredient.corpus, f"{share:.1%} of the tokens of {model}, not {planned:.1%}"
                )
        if mixture is not alone:
            languages[model] = {key: mixture[f"{key}_by_language"] for key in ("held", "packed")}
    write_table(job.out / "mixture.tsv", COLUMNS, rows)
    warnings = [
        f"The mixture repeats {corpus}: it is seen up to {most:.1f} times in each epoch"
        for corpus, most in passes.items()
        if most > 1 + _NOTABLE
    ]
    warnings += [
        f"{corpus} gave {text}: there are too few documents or steps to meet its share"
        for corpus, text in missed.items()
    ]
    return {"languages": languages, "warnings": warnings}
