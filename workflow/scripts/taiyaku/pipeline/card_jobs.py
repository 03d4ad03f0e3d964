"""From the `translation` section to what each model's card says of its origin."""

from pathlib import Path

from taiyaku.config.formats import ORIGINAL
from taiyaku.data.digests import digest_file
from taiyaku.pipeline.commands import as_json
from taiyaku.pipeline.translation_jobs import TranslationJobs

_TEMPLATE = Path(__file__).parents[1] / "report" / "templates" / "model_card.md.jinja"


class CardJobs:
    def __init__(self, jobs: TranslationJobs) -> None:
        self._jobs, config = jobs, jobs.config
        uses = {system: self._data_by_use(system) for system in jobs.systems}
        self.data = sorted({folder for each in uses.values() for used in each.values() for folder in used})
        systems = [
            {
                "name": system,
                "pretraining": self._pretraining(system),
                "data": {use: list(map(self.data.index, used)) for use, used in uses[system].items()},
            }
            for system in jobs.systems
        ]
        self.settings = as_json(
            languages=config.languages,
            model=None if config.small_model else config.model,
            systems=systems,
            decode=config.decode,
            template=digest_file(_TEMPLATE),
        )

    def _pretraining(self, system: str) -> list[str]:
        formats, name = [], system.partition(".")[0]
        while name != ORIGINAL:
            formats.append(name)
            name = self._jobs.config.known_formats[name].parent or ORIGINAL
        return formats[::-1]

    def _data_by_use(self, system: str) -> dict[str, list[str]]:
        jobs, name = self._jobs, system.partition(".")[2]
        [tuning] = (each for each in jobs.config.finetune.tunings if each.name == name)
        sft = jobs.tunings[name]
        saw_corpus = self._pretraining(system) or jobs.config.small_model
        return {
            "Pre-training": [jobs.corpus] if saw_corpus else [],
            "SFT": [jobs.corpus] if tuning.corpus_band else list(dict.fromkeys(map(jobs.origin, sft.train))),
            "SFT's dev set": [jobs.origin(sft.dev)],
        }
