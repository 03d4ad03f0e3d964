"""Solved examples, from a task's config to the prompts of every condition."""

import json
import tempfile
import unicodedata
from collections import Counter
from pathlib import Path

import pytest

from taiyaku.config.errors import UserError
from taiyaku.config.stage import read_record
from taiyaku.engine.runner import Request, run_stage
from taiyaku.instructions.instances import text_key
from taiyaku.instructions.records import INSTANCES, PROMPTS, SHOTS, read_records
from taiyaku.report.instructions.scores import instruction_notes

SIZES = {"billing": 30, "delivery": 6, "quality": 4}
ROWS = [f"{label[0]} 문의가 {n}건 있습니다,{label}" for label, size in SIZES.items() for n in range(size)]


@pytest.fixture
def prepare(jobs, topic, tmp_path):
    """Run the stages that need no model, and return the folder of their outputs."""

    def run(rows=ROWS, header="text,label", conditions=(), **keys):
        (tmp_path / "data/tickets.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
        made = jobs(tasks={"t": {key: value for key, value in (topic | keys).items() if value is not None}})
        out = Path(tempfile.mkdtemp(dir=tmp_path))
        run_stage(Request("instances", json.loads(made.instances("t.ko")), out / "instances"))
        for name in conditions:
            inputs = {"instances": [out / "instances"]}
            run_stage(Request("prompts", json.loads(made.prompts(name)), out / name, inputs))
        return out

    return run


def ids(out, name):
    return [record["id"] for record in read_records(out / "instances" / name)]


@pytest.mark.parametrize(("shots", "counts"), [(2, [1, 1]), (4, [1, 1, 2]), (9, [3, 3, 3])])
def test_examples_are_balanced_over_unbalanced_labels_and_are_not_scored(prepare, shots, counts):
    out = prepare(shots=shots)
    labels = Counter(shot["answer"] for shot in read_records(out / "instances" / SHOTS))
    assert sorted(labels.values()) == counts
    assert sorted(ids(out, SHOTS) + ids(out, INSTANCES)) == list(range(1, len(ROWS) + 1))


def test_the_seed_decides_the_examples_and_their_order(prepare):
    first, again, *others = (
        read_records(prepare(shots=3, shots_seed=seed) / "instances" / SHOTS) for seed in (0, 0, 1, 2, 3, 4)
    )
    assert first == again
    assert all(each != first for each in others)
    assert len({each[-1]["answer"] for each in others}) > 1


def test_a_sample_keeps_its_size_and_all_it_can_of_the_zero_shot_one(prepare):
    data = {"ko": {"path": "data/tickets.csv", "sample": 20}}
    zero_shot, out = set(ids(prepare(data=data), INSTANCES)), prepare(data=data, shots=6)
    assert zero_shot - set(ids(out, INSTANCES)) == zero_shot & set(ids(out, SHOTS)) != set()
    assert len(ids(out, INSTANCES)) == 20
    assert ids(out, SHOTS) == ids(prepare(shots=6), SHOTS)


def test_no_copy_of_an_example_is_scored_or_shown_twice(prepare):
    copies = [unicodedata.normalize("NFD", row.upper().replace(" ", "  ")) for row in ROWS]
    out = prepare(ROWS + copies, shots=9)
    shown, scored = ({number % len(ROWS) for number in ids(out, name)} for name in (SHOTS, INSTANCES))
    assert (len(shown), len(scored), shown & scored) == (9, len(ROWS) - 9, set())
    facts = read_record(out / "instances")["facts"] | {"task": "t", "language": "ko"}
    notes = instruction_notes({"sets": [facts], "models": {}}, [], [])
    assert notes[0].endswith("the same under every instruction: 9 in t (ko).")
    assert notes[1].endswith("left out rows with the text of a solved example: 9.")


def test_every_condition_shows_the_same_examples_in_its_own_wordings_and_label_words(prepare, topic):
    prompts = {"en": ["{text} {labels}:", "{labels}? {text}"], "ko": "{text} {labels} 중:"}
    names = {f"t.ko.{said}.{labels}": (said, labels) for said in ("en", "tgt") for labels in ("en", "tgt")}
    out = prepare(shots=3, prompts=prompts, conditions=names)
    shots = read_records(out / "instances" / SHOTS)
    for name, (instruction, labels) in names.items():
        words = {label: each["en" if labels == "en" else "ko"] for label, each in topic["labels"].items()}
        wordings = prompts["en"] if instruction == "en" else [prompts["ko"]]
        assert [
            (each["wording"], each["prompt"], each["answer"]) for each in read_records(out / name / SHOTS)
        ] == [
            (number, text.format(labels=", ".join(words.values()), **shot["fields"]), words[shot["answer"]])
            for number, text in enumerate(wordings, start=1)
            for shot in shots
        ]
        assert {each["id"] for each in read_records(out / name / PROMPTS)} == set(ids(out, INSTANCES))


@pytest.mark.parametrize("cell", ["서울 | 한양", "['서울' '한양']", " 서울 "])
def test_a_generated_example_shows_one_answer_and_takes_its_passage_out_of_the_test(prepare, cell):
    rows = [f"{number // 2}번 글입니다,{number}번 질문은?,{cell}" for number in range(6)]
    task = {"kind": "generate", "labels": None, "prompts": {"en": "{passage} {question}"}}
    out = prepare(rows, "passage,question,answer", ["t.ko.en"], shots=1, **task)
    (shot,) = read_records(out / "t.ko.en" / SHOTS)
    assert shot["answer"] == "서울"
    passages = [each["prompt"][0] for each in read_records(out / "t.ko.en" / PROMPTS)]
    assert len(passages) == 4
    assert shot["prompt"][0] not in passages


def test_too_few_texts_of_a_label_are_refused_before_any_job(prepare):
    message = (
        r"^instructions.tasks.t.data.ko: `shots: 12` needs 5 different texts of the label quality.* has 4$"
    )
    with pytest.raises(UserError, match=message):
        prepare(ROWS * 2, shots=12)


def test_an_example_gives_away_a_text_that_differs_by_punctuation_alone():
    texts = ["L'avis : très bon !", "l’avis, très bon", "L'avis : très mauvais !"]
    first, second, third = (text_key({"fields": {"text": text}}) for text in texts)
    assert first == second != third


def test_a_task_without_examples_has_no_trace_of_them(prepare):
    out = prepare(shots_seed=5, conditions=["t.ko.en.en"])
    assert not list(out.rglob(SHOTS))
    assert set(read_record(out / "instances")["settings"]) == {"source", "language", "fields", "labels"}
    assert set(read_record(out / "t.ko.en.en")["settings"]) == {"wordings", "values"}
