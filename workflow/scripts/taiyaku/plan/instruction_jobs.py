"""From the `instructions` section to the inputs and settings of each job. Rules only wire these together."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

from taiyaku.config.base import fill, placeholders
from taiyaku.config.endpoints import Endpoint
from taiyaku.config.errors import UserError, all_checked
from taiyaku.config.instructions import ENGLISH, TRANSLATED, Instructions, Text
from taiyaku.config.scoring import Statistics
from taiyaku.data.download import RemoteFile, locate
from taiyaku.data.languages.codes import check_code
from taiyaku.data.own_files import LocalFile, expanded
from taiyaku.instructions import instances
from taiyaku.instructions.records import INSTRUCTIONS, LABEL_SETS, Condition, LabelSet
from taiyaku.instructions.sources import resolve
from taiyaku.instructions.tasks import (
    WholeTask,
    label_values,
    language_name,
    offers_labels,
    read_authors_templates,
    whole_task,
)
from taiyaku.models.files.kinds import CAUSAL, TRANSLATORS
from taiyaku.plan.commands import Fetches, as_json, folder_name
from taiyaku.plan.translators import served_decoding


def _instance_settings(task: WholeTask, language: str) -> instances.StageSettings:
    if task.check_language:
        check_code(language)
    labels = list(task.labels)
    source = resolve(task.data[language], language, [*task.fields, task.gold_column], labels)
    settings = instances.StageSettings(
        source=source,
        language=language,
        fields=task.fields,
        labels=labels,
        check_language=task.check_language,
        shots=task.shots,
        shots_seed=task.shots_seed,
    )
    file = source.file
    if isinstance(file, LocalFile) or (isinstance(file, RemoteFile) and file.manual and locate(file)):
        # A bad row or the wrong file then shows before any model is downloaded.
        for warning in instances.read_instances(settings)[-1]["warnings"]:
            print(f"Warning: {source.name}: {warning}", file=sys.stderr)
    return settings


def _authors_texts(path: str | None) -> dict[str, dict[str, Text]]:
    try:
        return read_authors_templates(expanded(path)) if path else {}
    except UserError as error:
        raise UserError(f"instructions.authors_templates: {error}") from None


class InstructionJobs:
    """Making one checks all that can be checked before a job starts."""

    def __init__(self, config: Instructions, statistics: Statistics, results: str, fetches: Fetches) -> None:
        self._config, self._statistics = config, statistics
        self.folder = f"{results}/instructions"
        self._authors = _authors_texts(config.authors_templates)
        self.tasks = {
            name: whole_task(name, task, self._authors.get(name)) for name, task in config.tasks.items()
        }
        self.served: dict[str, Endpoint] = {}
        """The models and translators that are endpoints, by wildcard."""
        self.models = {
            self._wildcard(model): fetches.model(model, f"instructions.models[{number}]", CAUSAL)
            for number, model in enumerate(config.models)
        }
        """The folder of each model, by wildcard."""
        self.translators: dict[str, str] = {}
        """The folder of each translation model, by wildcard."""
        self.conditions: dict[str, Condition] = {}
        """Those that run, by wildcard, in table order."""
        self.downloads: dict[str, list[str]] = {}
        """The receipts that each set of instances waits for, by the wildcard `<task>.<language>`."""
        self._not_run: list[tuple[Condition, str]] = []
        self.instance_settings: dict[str, instances.StageSettings] = {}
        self._prompts: dict[str, dict[str, object]] = {}
        self.translations: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
        self._translator_of: dict[str, str] = {}

        for language in config.translators:
            if not any(language in task.data for task in self.tasks.values()):
                raise UserError(f"instructions.translators.{language}: no task has data in this language")
        sets = [(name, language) for name, task in self.tasks.items() for language in task.data]
        all_checked(partial(self._add_instances, *each, fetches) for each in sets)
        all_checked(partial(self._add_conditions, *each, fetches) for each in sets)

    def _wildcard(self, model: str | Endpoint) -> str:
        if isinstance(model, str):
            return folder_name(model, model)
        self.served[name := folder_name(model.name, model.identity)] = model
        return name

    def _add_instances(self, task: str, language: str, fetches: Fetches) -> None:
        key = f"instructions.tasks.{task}.data.{language}"
        try:
            self.instance_settings[f"{task}.{language}"] = settings = _instance_settings(
                self.tasks[task], language
            )
        except UserError as error:
            raise UserError(f"{key}: {error}") from None
        remote = [settings.source.file] if isinstance(settings.source.file, RemoteFile) else []
        self.downloads[f"{task}.{language}"] = fetches.files(remote)

    def _add_conditions(self, task: str, language: str, fetches: Fetches) -> None:
        # For English data, the target language's conditions would only repeat the English ones.
        choices = 1 if language == ENGLISH else None
        label_sets: tuple[LabelSet | None, ...] = LABEL_SETS[:choices] if self.tasks[task].labels else (None,)
        for labels in label_sets:
            for instruction in INSTRUCTIONS[:choices]:
                condition = Condition(task, language, instruction, labels)
                if reason := self._lack(condition):
                    self._not_run.append((condition, reason))
                    continue
                self.conditions[condition.name] = condition
                text = self._text(condition)
                origin = {"wordings": text.wordings} if text else self._add_translation(condition, fetches)
                values = label_values(self._label_words(condition))
                if text and any("language" in placeholders(wording) for wording in text.wordings):
                    values["language"] = self._language_name(condition, in_english=instruction == "en")
                self._prompts[condition.name] = {**origin, "values": values}
                if labels and self.tasks[task].shots:
                    self._prompts[condition.name]["label_words"] = self._label_words(condition)

    def _text(self, condition: Condition) -> Text | None:
        keys = {"en": ENGLISH, "tgt": condition.language, "tgt-mt": condition.language + TRANSLATED}
        return self.tasks[condition.task].prompts.get(keys[condition.instruction])

    def wordings(self, condition: Condition) -> list[str]:
        """Return the English ones where they are still to be translated."""
        return (self._text(condition) or self.tasks[condition.task].prompts[ENGLISH]).wordings

    def _label_words(self, condition: Condition) -> dict[str, str]:
        return self.tasks[condition.task].label_words(
            condition.language if condition.labels == "tgt" else ENGLISH
        )

    def _language_name(self, condition: Condition, *, in_english: bool) -> str:
        try:
            return language_name(condition.language, ENGLISH if in_english else condition.language)
        except UserError as error:
            raise UserError(f"instructions.tasks.{condition.task}.prompts: {error}") from None

    def _lack(self, condition: Condition) -> str | None:
        """Say what keeps a condition from running, if anything does."""
        if condition.labels and not self._label_words(condition):
            return "`tgt` labels, as `labels` has no words in the language"
        if self._text(condition):
            return None
        if condition.instruction == "tgt":
            return "`tgt`, as `prompts` has no text in the language"
        if condition.language not in self._config.translators:
            return "`tgt-mt`, as neither `translators` nor `prompts` gives a translation"
        return None

    def _add_translation(self, condition: Condition, fetches: Fetches) -> dict[str, str]:
        model = self._config.translators[condition.language]
        name, part = self._wildcard(model), f"{condition.task}.{condition.language}"
        self.translators[name] = fetches.model(
            model, f"instructions.translators.{condition.language}", TRANSLATORS
        )
        self._translator_of[condition.name] = name
        # The language's name is part of what the instruction says, so it is translated with the rest.
        wordings = [
            fill(wording, {"language": self._language_name(condition, in_english=True)})
            if "language" in placeholders(wording)
            else wording
            for wording in self.tasks[condition.task].prompts[ENGLISH].wordings
        ]
        self.translations[name][part] = {"language": condition.language, "wordings": wordings}
        return {"translated": part}

    def instances(self, data: str) -> str:
        settings = self.instance_settings[data]
        unused = set() if settings.shots else {"shots", "shots_seed"}
        unused |= {"check_language"} if settings.check_language else set()
        return as_json(settings.model_dump(exclude=unused))

    def instances_folder(self, task: str, language: str) -> str:
        return f"{self.folder}/instances/{task}.{language}"

    def translate_instructions(self, translator: str) -> str:
        return as_json(parts=self.translations[translator])

    def prompts_inputs(self, name: str) -> dict[str, list[str]]:
        condition, translator = self.conditions[name], self._translator_of.get(name)
        return {
            "instances": [self.instances_folder(condition.task, condition.language)],
            "translations": [f"{self.folder}/translated/{translator}"] if translator else [],
        }

    def prompts(self, name: str) -> str:
        return as_json(self._prompts[name])

    def prompts_folder(self, condition: Condition) -> str:
        return f"{self.folder}/prompts/{condition.name}"

    def all_prompts(self) -> list[str]:
        """Return the folder of every condition's prompts, in the order in which the runner takes parts."""
        return [self.prompts_folder(self.conditions[name]) for name in sorted(self.conditions)]

    def answer(self, model: str) -> str:
        config = self._config
        common: dict[str, object] = {
            "chat_template": config.chat_template,
            "precision": config.decode.precision,
        }
        generation: dict[str, object] = {
            "decode": config.decode.model_dump(exclude={"model_defaults"}),
            "model_defaults": config.decode.model_defaults,
        }
        scoring = {"scoring": config.label_scoring}
        if model in self.served:
            common, generation, scoring = (
                {"chat_template": True},
                {"decode": served_decoding(config.decode)},
                {},
            )
        parts = {
            name: {"labels": list(self._label_words(condition).values()), **scoring}
            if condition.labels
            else generation
            for name, condition in self.conditions.items()
        }
        return as_json(**common, parts=parts)

    def all_instances(self) -> list[str]:
        return [f"{self.folder}/instances/{data}" for data in self.instance_settings]

    def compare(self) -> str:
        sets = [
            {
                "task": name,
                "language": language,
                "labels": list(task.labels),
                "not_found": [
                    pattern
                    for code in dict.fromkeys([ENGLISH, language.split("_")[0], language])
                    for pattern in task.not_found.get(code, [])
                ],
            }
            for name, task in self.tasks.items()
            for language in task.data
        ]
        return as_json(
            models=self._config.model_names,
            sets=sets,
            conditions=list(self.conditions.values()),
            clean_gold=self._config.clean_gold,
            statistics=self._statistics,
        )

    def _origin(self, condition: Condition) -> str | None:
        text = self._text(condition)
        if text is None:
            return f"translated by {self._config.translators[condition.language]}"
        if text in self._authors.get(condition.task, {}).values():
            return f"read from {self._config.authors_templates}"
        revision = f"revised by {text.revised_by}" if text.revised_by else "not revised by a native speaker"
        if text.written_by:
            return f"written by {text.written_by}, and {revision}"
        return revision if text.revised_by else None

    def _remarks(self, condition: Condition) -> Iterator[str]:
        task = self.tasks[condition.task]
        if origin := self._origin(condition):
            yield origin
        if condition.instruction != "tgt-mt" and condition.language in task.unmatched:
            yield "that may say different things, since only one of the two was replaced"
        text = self._text(condition) or task.prompts[ENGLISH]
        if task.labels and not all(map(offers_labels, text.wordings)):
            yield "with no placeholder for the labels, so that the model is not offered the words scored"

    def tables(self) -> str:
        remarks = [(each, remark) for each in self.conditions.values() for remark in self._remarks(each)]
        return as_json(not_run=self._not_run, remarks=remarks)
