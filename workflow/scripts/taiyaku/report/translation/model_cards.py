"""Stage: give each tuned model a card with its prompt, data, licences and scores."""

import shutil
from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from taiyaku.config.base import Settings
from taiyaku.config.decoding import Decode
from taiyaku.config.stage import Facts, Job, Stage, read_record
from taiyaku.data.digests import MODEL_CARD
from taiyaku.models.files.folder import note_decoding, noted_base, scored_decoding
from taiyaku.models.files.tokenizer import Tokenizer, sentencepiece_file
from taiyaku.models.prompts import split_template
from taiyaku.report import markdown
from taiyaku.report.provenance import checksum_table, made_by
from taiyaku.report.records import data_terms, model_licence
from taiyaku.stats.tables import Row, grouped, read_table
from taiyaku.translation.scoring.compare import ZERO_SHOT
from taiyaku.translation.scoring.failed_training import failure_notes
from taiyaku.translation.scoring.metrics.table import FAULTS

STAGE = Stage(
    "model_cards",
    version=4,
    change="A card's code decodes as the model was scored, and it names its seed, a failed training, its "
    "date and its inputs.",
)


class Card(Settings):
    name: str
    system: str
    """The one whose scores it shows. Systems that differ only in decoding share a model."""
    seed: int
    model: str | None
    """The starting model's name, or None for one that was trained on the corpus."""
    base: int
    """Its place in the input `base`."""
    decode: Decode
    pretraining: list[str]
    """The formats that it was pre-trained on, in order."""
    data: dict[str, list[int]]
    """For each use, the places of its sets in the input `data`."""


class StageSettings(Settings):
    languages: tuple[str, ...]
    cards: list[Card]
    template: str
    """Its digest, which the fingerprint of the code does not cover."""


def _data_table(system: Card, folders: Sequence[Path]) -> str:
    rows = [
        [use, *map(markdown.escape, data_terms(folders[place]))]
        for use, places in system.data.items()
        for place in places
    ]
    return markdown.table(["Use", "Data", "Licence", "Credit"], rows, text_columns=4)


def score_table(rows: Sequence[Row], own: Sequence[Row] = ()) -> str:
    """`own` are this model's rows of seeds.tsv. They stand beside the mean, if there are several seeds."""
    place = itemgetter("test_set", "direction", "metric")
    alone = {place(row): float(row["score"]) for row in own}
    seeds = max((int(row["seeds"]) for row in rows), default=1)
    cells = [
        [
            markdown.escape(row["test_set"]),
            markdown.escape(row["direction"] + " (zero-shot)" * (ZERO_SHOT in row["signature"])),
            markdown.escape(row["metric"]),
            *([f"{alone[place(row)]:.1f}"] if seeds > 1 else []),
            "{:.1f}".format(float(row["score"])),
            "{:.1f} to {:.1f}".format(float(row["ci_low"]), float(row["ci_high"])) if row["ci_low"] else "",
        ]
        for row in rows
        if row["score"]  # off_target has none where the language identifier cannot be trusted
    ]
    header = [
        "Test set",
        "Direction",
        "Metric",
        "Score",
        *[f"Mean of {seeds} seeds"] * (seeds > 1),
        "95% interval",
    ]
    return markdown.table(header, cells, text_columns=3)


def _decoding(settings: Decode) -> str:
    search = f"{settings.beams} beams" if settings.beams > 1 else "greedy"
    top_k = f", top-k {settings.top_k}" if settings.top_k else ""
    sampling = f"sampling at temperature {settings.temperature}, top-p {settings.top_p}{top_k}"
    choice = f"{sampling}, seed {settings.seed}" if settings.temperature else search
    return f"{choice}, up to {settings.max_new_tokens} new tokens"


def run(settings: StageSettings, job: Job) -> Facts:
    templates = Environment(
        loader=PackageLoader("taiyaku.report"), undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters |= {"text": markdown.escape, "python": repr}
    scores, by_seed = (
        read_table(job.input("scores")),
        grouped(read_table(job.input("seeds")), "system", "seed"),
    )
    for system, folder in zip(settings.cards, job.inputs["models"], strict=True):
        record, tokenizer, pieces = read_record(folder), Tokenizer(folder), sentencepiece_file(folder)
        # Only the outputs know what `precision: auto` came to. They lie under the system's name.
        decode = scored_decoding(folder.with_name(system.system)) or system.decode
        rows = [row for row in scores if row["system"] == system.system]
        languages = [code.partition("_")[0] for code in settings.languages]
        base = job.inputs["base"][system.base]
        base_record = read_record(base)
        data = (job.inputs["data"][place] for places in system.data.values() for place in places)
        inputs = checksum_table([base_record, *map(read_record, data)], {})
        card = templates.get_template("model_card.md.jinja").render(
            header=yaml.safe_dump({"language": languages, "pipeline_tag": "translation"}),
            system=system,
            failures=failure_notes(rows),
            model=system.model,
            licence=model_licence(base),
            base=noted_base(folder),
            sentencepiece=pieces.name if pieces else None,
            tokenizer_json=(folder / "tokenizer.json").exists(),
            prompts={
                direction: split_template(tokenizer.without_bos(template))[0]
                for direction, template in record["settings"]["prompts"].items()
            },
            start=tokenizer.start,
            stops=sorted(tokenizer.stops),
            decode=decode,
            decoding=_decoding(decode),
            training=record["settings"]["training"],
            facts=record["facts"],
            data=_data_table(system, job.inputs["data"]),
            synthetic=any(
                read_record(job.inputs["data"][place])["facts"].get("translated")
                for places in system.data.values()
                for place in places
            ),
            scores=score_table(rows, by_seed.get((system.system, str(system.seed)), [])),
            made=made_by(record),
            libraries={name: each for name, each in record["versions"].items() if name != "taiyaku"},
            revision=base_record["facts"].get("revision"),
            inputs=inputs and markdown.markdown_table(inputs),
            seeded=any(int(row["seeds"]) > 1 for row in rows),
            signatures=sorted({row["signature"] for row in rows if row["metric"] not in FAULTS}),
        )
        (job.out / f"{system.name}.md").write_text(card, encoding="utf-8")
        # The scores come after the model, so its card is put in late, and is no part of its digest.
        # A card from before may be a link to a stored file.
        (folder / MODEL_CARD).unlink(missing_ok=True)
        shutil.copyfile(job.out / f"{system.name}.md", folder / MODEL_CARD)
        note_decoding(folder, decode)
    return {"cards": len(settings.cards)}
