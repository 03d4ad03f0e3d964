"""Tables 1 to 4 of Enomoto et al. beside a run that shares a model or a data set with them."""

from collections.abc import Mapping, Sequence
from functools import partial

from taiyaku.config.instructions import Instructions, Task
from taiyaku.config.neurons import Neurons
from taiyaku.config.stage import Facts
from taiyaku.instructions.tasks import built_in_tasks
from taiyaku.report.blocks import Cell, Section, Table
from taiyaku.report.published.beside import Beside, Gap, Published, gaps, read_paper
from taiyaku.stats.tables import Row, grouped

_CAVEAT = (
    "The authors sampled without a seed, so equal settings give close numbers and not equal ones. They"
    " identify languages with fastText's full lid.176, and this run with its compressed copy."
)
_COUNTING = Gap(
    "answers which say that the passage has none", "counted by patterns", "counted by the authors"
)


def _resolved(name: str, task: Task) -> Task:
    built_in = built_in_tasks()[name]
    return task.model_copy(
        update={key: getattr(task, key) or getattr(built_in, key) for key in ("kind", "data", "labels")}
    )


class _Enomoto:
    def __init__(self, config: Instructions, facts: Facts) -> None:
        paper = read_paper("enomoto")
        assert paper.setup.instructions and paper.setup.neurons
        self._config, self._facts, self._numbers = config, facts, paper.numbers
        self._setup, self._neuron_setup = paper.setup.instructions, paper.setup.neurons
        self._tasks = {
            name: (_resolved(name, config.tasks[name]), _resolved(name, task))
            for name, task in self._setup.tasks.items()
            if name in config.tasks
        }

    def shares_something(self) -> bool:
        return not set(self._config.model_names).isdisjoint(self._setup.model_names) or any(
            data.name == theirs.data[code].name
            for ours, theirs in self._tasks.values()
            for code, data in ours.data.items()
            if code in theirs.data
        )

    def _prompt_gaps(self, task: str, languages: Sequence[str] | None) -> list[Gap]:
        """Compare a task's texts and instances, in some languages or in all."""
        ours, theirs = self._tasks[task]
        key = f"instructions.tasks.{task}"
        found = gaps(key, ours, theirs, ignore=("data", "not_found"))
        if not self._config.authors_templates:
            found.insert(0, Gap("instructions.authors_templates", "none", "the authors' own texts"))
        for code in languages or ours.data | theirs.data:
            found += gaps(f"{key}.data.{code}", ours.data.get(code), theirs.data.get(code))
            found += [
                Gap(f"{key}.data.{code}", each["note"], "the published file")
                for each in self._facts["sets"]
                if (each["task"], each["language"]) == (task, code) and each["note"]
            ]
        return found

    def _gaps(self, model: str, task: str, instruction: str, language: str | None = None) -> list[Gap]:
        unused = ["decode", "clean_gold"] if self._tasks[task][0].kind == "classify" else ["label_scoring"]
        unused += [] if instruction == "tgt-mt" else ["translators"]
        found = (
            []
            if model in self._config.model_names
            else [Gap("instructions.models", ", ".join(self._config.model_names), model)]
        )
        found += self._prompt_gaps(task, [language] if language else None)
        found += gaps(
            "instructions",
            self._config,
            self._setup,
            ignore=["models", "tasks", "authors_templates", *unused],
        )
        return found + [
            Gap(f"instances too long for {model} in {task} ({each['language']})", str(each["too_long"]), "0")
            for each in self._facts["counts"]
            if (each["model"], each["task"]) == (model, task)
            and each["too_long"]
            and language in (None, each["language"])
        ]

    def _by_model(self, values: Sequence[float]) -> Mapping[str, float]:
        return dict(zip(self._setup.model_names, values, strict=False))

    def scores(self, table: str, task: str, *keys: str) -> dict[str, Published]:
        *labels, instruction = keys
        values = self._numbers[table].get(".".join(filter(None, [task, *labels])), {}).get(instruction, [])
        return {
            model: Published(value, self._gaps(model, task, instruction))
            for model, value in self._by_model(values).items()
        }

    def not_found(self, task: str, language: str, instruction: str) -> dict[str, Published]:
        values = self._numbers["not_found"].get(f"{task}.{language}", {}).get(instruction, [])
        return {
            model: Published(value, [*self._gaps(model, task, instruction, language), _COUNTING])
            for model, value in self._by_model(values).items()
        }

    def activation(
        self, config: Neurons, model: str, instruction: str, language: str
    ) -> dict[str, Published]:
        setup = self._neuron_setup
        values = self._numbers["language_activation"][instruction].get(language, {})
        if not values or config.task not in self._tasks:
            return {}
        found = gaps("neurons.models", model, setup.models[0])
        found += gaps("neurons.languages", sorted(config.languages), sorted(setup.languages))
        found += gaps("neurons", config, setup, ignore=("models", "languages", "ablation_sentences"))
        found += self._prompt_gaps(config.task, [language])
        return {code: Published(value, found) for code, value in values.items()}


def _activation_table(rows: Sequence[Row]) -> Table:
    owners = list(dict.fromkeys(row["neuron_language"] for row in rows))
    lines: list[list[Cell | str]] = []
    for place, own in grouped(rows, "model", "instruction", "language").items():
        shares = {row["neuron_language"]: 100 * float(row["share"]) for row in own if row["share"]}
        lines.append(
            [
                *place,
                *(Cell(f"{shares[code]:.2f}", shares[code]) if code in shares else "" for code in owners),
            ]
        )
    caption = "The share of each language's neurons that are active, in percent"
    return Table(
        "neurons.activation", caption, ["Model", "Instruction", "Language", *owners], lines, text_columns=3
    )


def published_instructions(
    config: Instructions,
    facts: Facts,
    tables: Mapping[str, Table],
    neurons: Neurons | None,
    activation: Sequence[Row],
) -> list[Section]:
    """`facts` are those of the comparison's record, and `activation` the rows of language_activation.tsv."""
    paper = _Enomoto(config, facts)
    if not paper.shares_something():
        return []
    beside = Beside("instructions", read_paper("enomoto").citation)
    for number, name in enumerate(("scores", "off_target"), start=1):
        if name in tables:
            beside.add(tables[name], f"table {number}", partial(paper.scores, name), decimals=2)
    if "not_found" in tables:
        beside.add(tables["not_found"], "table 3", paper.not_found, decimals=0)
    if neurons:
        beside.add(_activation_table(activation), "table 4", partial(paper.activation, neurons), decimals=2)
    return beside.sections(_CAVEAT)
