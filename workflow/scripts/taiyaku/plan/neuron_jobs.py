"""From the `neurons` section to the inputs and settings of each job. Rules only wire these together."""

from collections import defaultdict
from pathlib import Path

from taiyaku.config.base import placeholders
from taiyaku.config.datasets import DataSet
from taiyaku.config.errors import UserError
from taiyaku.config.instructions import ENGLISH
from taiyaku.config.neurons import STARTING_MODEL, Neurons, in_translation
from taiyaku.config.pretraining import ORIGINAL
from taiyaku.config.scoring import Statistics
from taiyaku.data.catalogue.sets import catalogue
from taiyaku.data.download import RemoteFile, locate
from taiyaku.data.own_files import LocalFile, expanded
from taiyaku.instructions.records import Condition, Instruction
from taiyaku.models.files.kinds import CAUSAL
from taiyaku.neurons.architectures import check_architecture
from taiyaku.neurons.language_text import PairSide, TextSource, draw_parts, read_text, resolve_text
from taiyaku.neurons.language_text import StageSettings as TextSettings
from taiyaku.plan.commands import Fetches, as_json, folder_name
from taiyaku.plan.instruction_jobs import InstructionJobs
from taiyaku.plan.translation_jobs import TranslationJobs

_LAST_TOKEN = "The last-token analysis (figure 2 and P(l))"


def _text_settings(source: TextSource | PairSide, data: DataSet, held_out: int) -> TextSettings:
    settings = TextSettings(source=source, sample=data.sample, held_out=held_out, seed=data.seed)
    if isinstance(source, TextSource) and (not isinstance(source.file, RemoteFile) or locate(source.file)):
        # Too little text, or another encoding, then stops the run before any model is downloaded.
        draw_parts(read_text(source), settings)
    return settings


def _file_of(text: TextSettings) -> LocalFile | RemoteFile | None:
    return text.source.file if isinstance(text.source, TextSource) else None


def _last_character(wording: str) -> str | None:
    """Return what a prompt ends in, or None if that depends on what is filled in."""
    return None if any(wording.endswith(f"{{{name}}}") for name in placeholders(wording)) else wording[-1]


class NeuronJobs:
    """Making one checks all that can be checked before a job starts."""

    def __init__(
        self,
        config: Neurons,
        instructions: InstructionJobs | None,
        results: str,
        fetches: Fetches,
        statistics: Statistics,
        translation: TranslationJobs | None,
    ) -> None:
        self._config, self._statistics, self._translation = config, statistics, translation
        self.folder = f"{results}/neurons"
        self.models: dict[str, str] = {}
        """The folder of each model, by wildcard."""
        self.bases: dict[str, list[str]] = defaultdict(list)
        """What must be there for a model to load, by wildcard: an adapter needs its base."""
        self.downloads: dict[str, list[str]] = defaultdict(list)
        """The receipts that each language's text waits for."""
        self.pairs: dict[str, list[str]] = defaultdict(list)
        """The translation study's test set that a language's text comes from, if any."""
        self._texts: dict[str, TextSettings] = {}
        self._prompt_folders: dict[str, dict[str, str]] = {}
        self._not_run: list[str] = []

        for number, model in enumerate(config.models):
            self._add_model(model, f"neurons.models[{number}]", fetches)
        for language in config.languages:
            self._add_text(language, fetches)
        if not config.held_out:
            self._not_run.append("The held-out check and the ablation: neurons.held_out is 0.")
        elif not config.ablation_sentences:
            self._not_run.append("The ablation: neurons.ablation_sentences is 0.")
        if any(map(in_translation, config.models)) and STARTING_MODEL not in config.models:
            self._not_run.append(
                f"The overlap with the starting model: neurons.models lacks {STARTING_MODEL}."
            )
        self._add_prompts(instructions)

    def _study(self, spelling: str) -> TranslationJobs:
        if self._translation is None:
            raise UserError(f"{spelling} needs a `translation` section")
        return self._translation

    def _add_own_model(self, wildcard: str, model: str, name: str) -> None:
        study = self._study(model)
        if not study.config.uses_model:
            raise UserError("the translation study has no model of its own; name this one as it is")
        bases = {each.base for each in study.combinations}
        if len(bases) > 1:
            raise UserError(
                "the translation study varies its starting model, so its neurons cannot be compared"
            )
        # Only models that the study makes anyway, so that naming one never starts training.
        trained = [*study.grid.folders("pretrain"), *study.grid.folders("finetune")]
        known = {ORIGINAL: bases.pop()} | {Path(folder).name: folder for folder in trained}
        if name not in known:
            raise UserError(f"the translation study has no model {name!r}, only {', '.join(known)}")
        self.models[wildcard] = known[name]
        if known[name] in study.grid.folders("finetune"):
            self.bases[wildcard] = list(study.grid.jobs[known[name]].inputs["model"])
        if not study.config.small_model:
            check_architecture(expanded(study.config.model))

    def _add_model(self, model: str, key: str, fetches: Fetches) -> None:
        wildcard, name = folder_name(model, model), in_translation(model)
        if name is None:
            self.models[wildcard] = fetches.model(model, key, CAUSAL)
        try:
            if name is None:
                check_architecture(expanded(model))
            else:
                self._add_own_model(wildcard, model, name)
        except UserError as error:
            raise UserError(f"{key}: {error}") from None

    def _source(self, data: DataSet, language: str) -> TextSource | PairSide:
        typed = data.name or ""
        if (name := in_translation(typed)) is None:
            return resolve_text(data, language)
        study = self._study(typed)
        if name not in study.tests:
            raise UserError(f"{name!r} is none of translation.test_sets ({', '.join(study.tests)})")
        held = study.sets.languages(study.config.test_sets[name])
        if language not in held:
            raise UserError(
                f"{typed} has no {language}, only {' and '.join(held)}; list those in `neurons.languages`, "
                "or give each language its text"
            )
        if data.overrides_catalogue:
            raise UserError(f"`urls` and `checksums` belong in translation.test_sets.{name}")
        self.pairs[language] = [study.tests[name]]
        return PairSide(label=typed, languages=(language, next(code for code in held if code != language)))

    def _add_text(self, language: str, fetches: Fetches) -> None:
        text = self._config.text
        key, data = (
            (f"neurons.text.{language}", text[language]) if isinstance(text, dict) else ("neurons.text", text)
        )
        try:
            settings = _text_settings(self._source(data, language), data, self._config.held_out)
        except UserError as error:
            raise UserError(f"{key}: {error}") from None
        file = _file_of(settings)
        for other, earlier in self._texts.items():
            if file and file == _file_of(earlier):
                raise UserError(f"{key}: {settings.source.label} is already the text of {other}")
        self._texts[language] = settings
        self.downloads[language] = fetches.files([file] if isinstance(file, RemoteFile) else [])

    def _add_prompts(self, instructions: InstructionJobs | None) -> None:
        task = self._config.task
        if task is None:
            self._not_run.append(f"{_LAST_TOKEN}: neurons.task is null.")
        elif instructions is None:
            self._not_run.append(f"{_LAST_TOKEN}: it needs the task {task} in an instructions section.")
        elif task not in instructions.tasks:
            if "task" in self._config.model_fields_set:
                raise UserError(
                    f"neurons.task: {task} is none of instructions.tasks ({', '.join(instructions.tasks)})"
                )
            self._not_run.append(f"{_LAST_TOKEN}: set neurons.task, as instructions.tasks has no {task}.")
        else:
            for language in instructions.tasks[task].data:
                if reason := self._add_pair(instructions, task, language):
                    self._not_run.append(f"{_LAST_TOKEN} for {language}: {reason}.")

    def _add_pair(self, instructions: InstructionJobs, task: str, language: str) -> str | None:
        """Add one language's `en` and `tgt` prompts, or say what keeps them from being compared."""
        whole = instructions.tasks[task]
        compared: tuple[Instruction, ...] = ("en", "tgt")
        conditions = [Condition(task, language, each, "en" if whole.labels else None) for each in compared]
        if language == ENGLISH:
            return "both instructions would be the English one"
        if language not in self._config.languages:
            return "it is not in neurons.languages"
        if not all(condition.name in instructions.conditions for condition in conditions):
            return "the task has no instruction in that language"
        english, target = (_last_character(whole.prompts[code].wordings[0]) for code in (ENGLISH, language))
        # The tokens themselves are compared by the stage, once the model's tokenizer is here.
        if english and target and english != target and not self._config.chat_template:
            raise UserError(
                f"neurons.task: the en and {language} prompts of {task} must end in the same token, but "
                f"end in {english!r} and {target!r}; end both in a colon and a space, or set this key to null"
            )
        self._prompt_folders[language] = {
            "instances": instructions.instances_folder(task, language),
            **{condition.instruction: instructions.prompts_folder(condition) for condition in conditions},
        }
        return None

    def language_text(self, language: str) -> str:
        return as_json(self._texts[language])

    def texts(self) -> list[str]:
        """Return the folder of each language's text, in the order in which the runner takes parts."""
        return [f"{self.folder}/text/{language}" for language in sorted(self._texts)]

    def count(self) -> str:
        return as_json(precision=self._config.precision, parts={language: {} for language in self._texts})

    def identify(self) -> str:
        return as_json(languages=self._config.languages, lape=self._config.lape)

    def ablate(self) -> str:
        config = self._config
        # More than are held out would change nothing but the store's key.
        sentences = min(config.ablation_sentences, config.held_out)
        parts: dict[str, object] = {language: {} for language in self._texts}
        return as_json(sentences=sentences, precision=config.precision, parts=parts)

    def losses(self) -> list[str]:
        wanted = self._config.held_out and self._config.ablation_sentences
        return [f"{self.folder}/losses/{model}" for model in self.models if wanted]

    def dump_inputs(self, flag: str) -> list[str]:
        """Return each language's `instances`, or its `en` or `tgt` prompts, in the runner's order."""
        return [self._prompt_folders[language][flag] for language in sorted(self._prompt_folders)]

    def dump(self) -> str:
        config = self._config
        return as_json(
            instances=config.instances,
            chat_template=config.chat_template,
            precision=config.precision,
            parts={language: {"language": language} for language in self._prompt_folders},
        )

    def dumps(self) -> list[str]:
        return [f"{self.folder}/dumps/{model}" for model in self.models if self._prompt_folders]

    def _prompt_languages(self) -> list[str]:
        return [language for language in self._config.languages if language in self._prompt_folders]

    def instances(self) -> list[str]:
        return [self._prompt_folders[language]["instances"] for language in self._prompt_languages()]

    def analyse(self) -> str:
        return as_json(
            models=self._config.models, prompt_languages=self._prompt_languages(), statistics=self._statistics
        )

    def _describe_text(self, label: str) -> str:
        languages = ", ".join(code for code, text in self._texts.items() if text.source.label == label)
        entry = catalogue().texts.get(label)
        return f"{languages}: {label}" + (f". {entry.credit}. Licence: {entry.licence}." if entry else "")

    def figures(self) -> str:
        labels = dict.fromkeys(text.source.label for text in self._texts.values())
        return as_json(
            stems=dict(zip(self._config.models, self.models, strict=True)),
            texts=[self._describe_text(label) for label in labels],
            not_run=self._not_run,
        )
