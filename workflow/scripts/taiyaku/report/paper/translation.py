"""The translation study's paragraph of methods.md."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from taiyaku.config.base import VARIANT
from taiyaku.config.decoding import Decode
from taiyaku.config.stage import read_record
from taiyaku.config.translation import Translation
from taiyaku.data.languages.codes import name_of
from taiyaku.report.paper.references import References
from taiyaku.report.paper.wording import Names, counted, decoding, joined, span, text, values
from taiyaku.report.records import FinishedRun, Work, all_work
from taiyaku.report.translation.data_section import reason_in_words
from taiyaku.stats.comparisons import ALPHA
from taiyaku.stats.tables import Row, grouped, read_table
from taiyaku.translation.scoring.failed_training import failure_notes
from taiyaku.translation.scoring.means import MEAN
from taiyaku.translation.scoring.metrics.table import quality_metrics

_SCHEDULES = {"cosine": "cosine", "inverse_sqrt": "inverse square root"}


def _unit(work: Work) -> str:
    return "texts" if len(work.facts["languages"]) == 1 else "pairs"


class _Paragraph:
    def __init__(self, run: FinishedRun, config: Translation, references: References) -> None:
        self._run, self._config, self._cite, self._names = (
            run,
            config,
            references.cite,
            Names(run, references),
        )
        self._combinations = list(config.combinations.values())

    def _work(self, *stages: str) -> list[Work]:
        return list(all_work(self._run, *stages))

    def data(self) -> Iterator[str]:
        sets = []
        for work in self._work("import_pairs"):
            read, left = work.facts["read"], work.facts["dropped"].get("not_sampled", 0)
            drawn = f", of which sampling left out {left:,}" * bool(left)
            sets.append(f"{self._names.data(work.folder)} ({read:,} {_unit(work)}{drawn})")
        yield f"The study of {joined(map(name_of, self._config.languages))} drew on {joined(sets)}."
        translated = (entry.translate for each in self._combinations for entry in each.corpora.values())
        if models := [self._names.model(each.model) for each in translated if each]:
            yield f"Synthetic pairs were translated from monolingual text by {joined(models)}."
        filters = (
            entry.own_filter(each.filter)
            for each in self._combinations
            for entry in each.named_corpora.values()
        )
        if self._work("embed"):
            encoders = joined((self._names.model(each.encoder) for each in filters if each.encoder), "or")
            yield f"The two sides of each pair were embedded with {encoders}."
        for work in self._work("select_pairs"):
            facts, band = work.facts, work.record["settings"].get("band")
            dropped = [
                f"{count:,} ({reason_in_words(why)})" for why, count in facts["dropped"].items() if count
            ]
            variant = work.folder.name.partition(VARIANT)[2]
            yield (
                f"{f'With {text(variant)}, we' if variant else 'We'} kept {facts['kept']:,} of the "
                f"{facts['read']:,}"
                f" {_unit(work)} of {text(facts['label'])}"
                + (
                    f", with a cosine similarity from {band['min']:g} to below {band['max']:g}"
                    if band
                    else ""
                )
                + (f", and dropped {joined(dropped)}." if dropped else ".")
            )
        splits = [dict(each.split) for each in self._combinations]
        parts = (part for part in ("test", "dev", "finetune") if any(split[part] for split in splits))
        if held := [f"{values(splits, part)} for {part}" for part in parts]:
            whence = joined(map(text, self._config.split.corpora or [])) or "parallel text"
            each = "each corpus of " if len(self._config.corpora) > 1 else "the "
            yield f"Rows were held out from {each}{whence}: {joined(held)}."
        if len(self._config.corpora) > 1:
            yield self._mixture()

    def _mixture(self) -> str:
        shares = []
        for name in self._config.corpora:
            own = (each.corpora[name].share for each in self._combinations if name in each.corpora)
            shown = ("the rest" if share is None else f"{100 * share:g}%" for share in own)
            shares.append(f"{text(name)} ({joined(shown, 'or')})")
        temperature = values(map(dict, self._combinations), "temperature")
        return (
            f"The corpora shared the training tokens as {joined(shares)}, at a temperature of {temperature}."
        )

    def _training(self, work: Sequence[Work], unit: str) -> str:
        settings = [each.record["settings"]["training"] for each in work]
        adapters = [adapter for each in work if (adapter := each.record["settings"].get("adapter"))]
        methods = ["all weights"] * (len(adapters) < len(work))
        if loras := [each["lora"] for each in adapters]:
            rounded = any(each.get("quantised") for each in adapters)
            methods.append(
                f"LoRA adapters{self._cite('hu2022')} of rank {values(loras, 'rank')}, alpha "
                f"{values(loras, 'alpha')}"
                f" and dropout {values(loras, 'dropout')}"
                + (f" on 4-bit weights{self._cite('dettmers2023')}" if rounded else "")
            )
        schedules = joined((_SCHEDULES[each["schedule"]] for each in settings), "or")
        epochs = values(settings, "epochs")
        length = f"{epochs} epoch{'s' * (epochs != '1')}"
        if budgets := [each.record["settings"] for each in work if each.record["settings"].get("max_tokens")]:
            length = f"up to {length}, with a budget of {values(budgets, 'max_tokens')} tokens"
            length += " or none" * (len(budgets) < len(work))
        steps = span([each.facts["steps"] for each in work])
        kept = ", and kept the checkpoint with the lowest dev loss" * any(
            each["keep"] == "best" for each in settings
        )
        return (
            f"trained {joined(methods, 'or')} for {length}"
            f" ({steps} step{'s' * (steps != '1')} of {values(settings, 'batch_size')} "
            f"{unit}) with"
            f" AdamW{self._cite('loshchilov2019')}, at a peak learning rate of "
            f"{values(settings, 'learning_rate')}"
            f" with a warm-up share of {values(settings, 'warmup')} and {schedules} decay, in"
            f" {values([each.facts for each in work], 'precision')}{kept}"
        )

    def models(self) -> Iterator[str]:
        config = self._config
        if small := [dict(each.small_model) for each in self._combinations if each.small_model]:
            yield (
                f"The starting model, a GPT-NeoX with {values(small, 'layers')} layers of width"
                f" {values(small, 'width')}, was trained from scratch on the corpus's single sentences."
            )
        elif config.uses_model:
            yield (
                "We started from "
                f"{joined((self._names.model(each.model) for each in self._combinations), 'or')}."
            )
        if work := self._work("pretrain"):
            blocks = values([dict(each.pretrain) for each in self._combinations], "block_size")
            yield (
                f"After Kondo et al.{self._cite('kondo2024')}, we compared continued pre-training in the "
                "formats"
                f" {joined(map(text, config.compared_formats))}. It "
                f"{self._training(work, f'blocks of {blocks} tokens')};"
                f" a model saw {span([each.facts['tokens_seen'] for each in work])} tokens."
            )
        tuned = (each for each in self._run.systems.values() if each.tuning)
        tuning_of = {line[-1]: each.tuning for each in tuned for line in each.trainings}
        by_tuning = defaultdict(list)
        for each in self._work("finetune"):
            by_tuning[tuning_of[f"models/{each.folder.name}"]].append(each)
        for tuning, work in by_tuning.items():
            examples = span([each.facts["examples"] for each in work])
            yield (
                f"Supervised fine-tuning ({text(tuning)}), on {examples} examples, "
                f"{self._training(work, 'examples')}."
            )
        if config.levels:
            keys = (
                f"{text(key)} ({', '.join(text(each.label) for each in levels)})"
                for key, levels in config.levels.items()
            )
            yield f"We ran every combination of the values of {joined(keys)}."
        if config.finetune and len(config.seed) > 1:
            yield (
                f"Training was repeated with the seeds {joined(map(str, config.seed))}, and a score is "
                "their mean."
            )
        elif config.finetune:
            yield f"Each model was trained once, with seed {config.seed[0]}."

    def _asked(self, outside: str) -> str:
        """Say how an outside model was decoded, which depends on its kind."""
        names = {name for name, system in self._run.systems.items() if system.outside == outside}
        searches = []
        for work in self._work("translate"):
            settings = work.record["settings"]
            if work.folder.parent.name in names:
                # Only an encoder-decoder notes what it was told of the target language.
                beams = Decode().model_dump() | {"beams": settings["outside"].get("beam_size")}
                searches.append(beams if "target" in work.facts else settings["decode"])
        return f"by {decoding(searches)}"

    def systems(self) -> Iterator[str]:
        config = self._config
        if config.untuned_shots:
            yield (
                "The starting model was also prompted as it is, with "
                f"{joined(map(str, config.untuned_shots))} examples."
            )
        outside = []
        for name, each in config.outside.items():
            models = each.model.values() if isinstance(each.model, dict) else [each.model]
            how = (
                f"{joined(map(self._names.model, models))}, {self._asked(name)}"
                if each.model
                else "given outputs"
            )
            outside.append(f"{text(name)} ({how})")
        if outside:
            yield f"The outside systems were {joined(outside)}."
        if config.uses_model:
            whose = "The study's own models" if outside else "The models"
            yield f"{whose} were decoded by {decoding(dict(each.decode) for each in self._combinations)}."

    def _segments(self, row: Row) -> int:
        part = (
            self._run.results
            / "translation/outputs"
            / row["system"]
            / f"{row['test_set']}.{row['direction']}"
        )
        return int(read_record(part)["facts"]["segments"])

    def scoring(self) -> Iterator[str]:
        config, rows = self._config, read_table(self._run.results / "translation/scores.tsv")
        plain = [row for row in rows if row["test_set"] in config.test_sets and MEAN not in row["signature"]]
        sets = []
        for (name,), own in grouped(plain, "test_set").items():
            counts = [self._segments(first) for first, *_ in grouped(own, "direction").values()]
            sets.append(f"{text(name)} ({joined(row['direction'] for row in own)}; {span(counts)} segments)")
        metrics = []
        for metric in quality_metrics(row["metric"] for row in plain):
            signatures = (
                row["signature"].partition("|bs:")[0] for row in plain if row["metric"] == metric.name
            )
            shown = "; ".join(dict.fromkeys(f"`{each.replace('`', '')}`" for each in signatures))
            metrics.append(f"{metric.label}{self._cite(*metric.citations)} ({shown})")
        yield f"We tested on {joined(sets)}" + (f", and report {joined(metrics)}." if metrics else ".")
        units = joined(
            (
                row["signature"].partition("|unit:")[2].partition("|")[0] + "s"
                for row in plain
                if row["score"]
            ),
            "or",
        )
        resamples = read_record(self._run.results / "translation/compared")["facts"]["resamples"]
        yield (
            f"95% intervals{' and two-sided tests' * (len(self._run.systems) > 1)} come from a paired"
            f" bootstrap{self._cite('koehn2004')} of {counted(resamples, 'resample')} of {units} (seed"
            f" {self._run.study.statistics.seed}), whose variance is referred to Student's t."
        )
        if config.finetune:
            covers = (
                "include the variance between"
                if len(config.seed) > 1
                else "do not cover the variance between"
            )
            yield f"They {covers} training seeds."
        if len(self._run.systems) > 1:
            yield (
                f"p-values were adjusted by Holm's method{self._cite('holm1979')} within each kind of "
                "comparison,"
                f" metric and direction, and count as significant below {ALPHA}."
            )
        yield from map(text, failure_notes(rows))


def translation_methods(run: FinishedRun, config: Translation, references: References) -> list[str]:
    paragraph = _Paragraph(run, config, references)
    return [*paragraph.data(), *paragraph.models(), *paragraph.systems(), *paragraph.scoring()]
