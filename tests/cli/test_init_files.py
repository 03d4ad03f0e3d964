import csv
import io
from itertools import permutations

import pytest
import yaml

import parallel_files as write
from sentences import FRENCH, PAIRS, as_lines
from taiyaku.cli.init import init_command
from taiyaku.config.errors import UserError
from taiyaku.models.shapes import find_shape
from taiyaku.plan import gpu_fit
from taiyaku.plan.gpu_fit import Gpus
from workflows import taiyaku

MANY = [
    tuple(" ".join(side) for side in zip(*chosen, strict=True))
    for size in (1, 2, 3, 4)
    for chosen in permutations(PAIRS, size)
]
ENGLISH, GERMAN = (as_lines(side) for side in zip(*MANY, strict=True))


def table(rows, separator=","):
    csv.writer(buffer := io.StringIO(), delimiter=separator).writerows(rows)
    return buffer.getvalue()


@pytest.fixture
def init(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(files, gpus=None, **options):
        monkeypatch.setattr(gpu_fit, "find_gpus", lambda: gpus)
        write.save(tmp_path, files)
        init_command(list(files), **options)
        return yaml.safe_load((tmp_path / "mine.yaml").read_text(encoding="utf-8"))["translation"]

    return run


@pytest.mark.parametrize(
    ("files", "corpus"),
    [
        ({"a.de": GERMAN, "a.en": ENGLISH}, {"path": ["a.en", "a.de"]}),
        ({"one.txt": GERMAN, "two.txt": ENGLISH}, {"path": ["two.txt", "one.txt"]}),
        ({"a: #b.tsv": table(MANY, "\t")}, {}),
        ({"a.txt": table(MANY, "\t")}, {}),
        ({"a.tsv": table((pair[::-1] for pair in MANY), "\t")}, {"columns": {"en": 2, "de": 1}}),
        (
            {
                "a.csv": table(
                    [("id", "German", "English"), *((n, b, a) for n, (a, b) in enumerate(MANY))], ";"
                )
            },
            {},
        ),
        (
            {"a.csv": table((n, "news item", *pair) for n, pair in enumerate(MANY))},
            {"columns": {"en": 3, "de": 4}},
        ),
        ({"a.jsonl": write.json_lines({"translation": {"de": b, "en": a}} for a, b in MANY)}, {}),
        ({"a.xlsx": write.xlsx("B2", Pairs=[("en", "de"), *MANY])}, {}),
        ({"a.tmx": write.tmx(MANY)}, {}),
        ({"a.po": write.po(MANY)}, {}),
    ],
)
def test_files_of_any_kind_give_the_same_study(init, files, corpus):
    study = init(files)
    assert study["languages"] == ["en", "de"]
    assert study["corpus"] == {"path": next(iter(files))} | corpus
    assert study["split"] == {"test": 64, "dev": 51, "finetune": 103}


def test_names_give_the_roles_and_only_what_is_missing_is_split_off(init):
    few = table(MANY[:50], "\t")
    study = init(
        {"a.tsv": table(MANY[:300], "\t"), "b.tsv": table(MANY, "\t"), "Test2016.tsv": few, "val.tsv": few}
    )
    assert list(study["corpora"]) == ["b", "a"]
    assert study["split"] == {"finetune": 103, "corpora": ["b"]}
    assert study["test_sets"] == {"test2016": {"path": "Test2016.tsv"}}
    assert study["finetune"]["dev"] == {"path": "val.tsv"}


@pytest.mark.parametrize(
    ("gigabytes", "model", "method"),
    [(80, "1.5B", "full"), (16, "0.5B", "full"), (6, "0.5B", "lora"), (1, None, None)],
)
def test_the_model_fits_the_gpu(init, gigabytes, model, method):
    study = init({"a.tsv": table(MANY, "\t")}, Gpus(1, gigabytes * 1e9))
    assert (study.get("model"), study["pretrain"].get("method")) == (
        model and f"Qwen/Qwen2.5-{model}",
        method,
    )


def test_those_models_have_their_published_sizes():
    assert [round(find_shape(f"Qwen/Qwen2.5-{size}").parameters / 1e9, 2) for size in ("0.5B", "1.5B")] == [
        0.49,
        1.54,
    ]


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"a.en": ENGLISH}, {}, "expected two languages, and found 1"),
        ({"a.en": ENGLISH, "a.de": GERMAN, "a.fr": as_lines(FRENCH)}, {}, "found 3 .*--languages"),
        (
            {"a.en": ENGLISH, "a.de": GERMAN, "b.en": ENGLISH},
            {},
            "b.en holds one language, and has no partner",
        ),
        ({"a.en": ENGLISH, "a.de": GERMAN + "Noch eine Zeile.\n"}, {}, "lines"),
        ({"a.tsv": table(PAIRS, "\t")}, {}, "a.tsv has 6 different pairs"),
        ({"test.tsv": table(MANY, "\t")}, {}, "add a file to train on"),
        ({"a.tsv": table(MANY, "\t")}, {"languages": "en,ja"}, "the ja side of a.tsv"),
        ({"a.tsv": table(MANY, "\t")}, {"name": "../up"}, "name"),
    ],
)
def test_what_could_not_run_is_refused_and_nothing_is_written(init, tmp_path, files, options, message):
    with pytest.raises(UserError, match=message):
        init(files, **options)
    assert {path.name for path in tmp_path.iterdir()} == set(files)


def test_a_config_is_never_replaced(init):
    init(files := {"a.tsv": table(MANY, "\t")})
    with pytest.raises(UserError, match="another --name"):
        init(files)


@pytest.mark.slow
def test_the_config_runs_as_it_is(tmp_path, real_data):
    for code in ("en", "de"):
        lines = (real_data / f"multi30k/train.{code}").read_text(encoding="utf-8").splitlines()
        (tmp_path / f"captions.{code}").write_text(as_lines(lines[:400]), encoding="utf-8")
    _, *words = taiyaku("init", "captions.de", "captions.en", folder=tmp_path).stdout.splitlines()[-1].split()
    result = taiyaku(*words, folder=tmp_path)
    assert result.stdout.endswith("The report is results/mine/report.html\n"), result.stderr


@pytest.mark.parametrize("name", ["test/data.tsv", "tst2013.tsv", "testset.tsv", "dev/newstest.tsv"])
def test_no_test_set_is_taken_for_a_corpus_and_no_corpus_for_sft_data(init, name):
    study = init({"dev/train.clean.tsv": table(MANY, "\t"), name: table(MANY[:50], "\t")})
    assert study["corpus"] == {"path": "dev/train.clean.tsv"}
    assert list(study["test_sets"].values()) == [{"path": name}]


def test_an_encoding_is_asked_for_and_reaches_the_config(init):
    files = {"a.tsv": table(MANY, "\t").encode("cp1252")}
    with pytest.raises(UserError, match="--encoding"):
        init(files)
    assert init(files, encoding="cp1252")["corpus"] == {"path": "a.tsv", "encoding": "cp1252"}
