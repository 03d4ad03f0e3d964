import csv
import io
import json
import unicodedata
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import train_test_split
from xopen import xopen

from taiyaku.config.datasets import DataSet
from taiyaku.config.errors import UserError
from taiyaku.data.catalogue.sets import catalogue
from taiyaku.data.digests import digest_file
from taiyaku.instructions.instances import StageSettings, read_instances
from taiyaku.instructions.sources import resolve

SENTIMENTS = ["negative", "positive"]
ANSWERS = [{"text": "Bremen", "answer_start": 3}, {"text": " in Bremen", "answer_start": 0}]
SQUAD = {
    "data": [{"paragraphs": [{"context": "in Bremen ", "qas": [{"question": "Wo?", "answers": ANSWERS}]}]}]
}
QUESTION = [
    {"id": 1, "fields": {"question": "Wo?", "passage": "in Bremen"}, "gold": ["Bremen", " in Bremen"]}
]


def scored(settings):
    instances, _, facts = read_instances(settings)
    return instances, facts


def named(name, **keys):
    entry = catalogue().instances[name]
    labels = SENTIMENTS if entry.labels else []
    source = resolve(DataSet(name=name, **keys), entry.language, entry.fields, labels)
    return StageSettings(source=source, language=entry.language, fields=entry.fields[:-1], labels=labels)


def own(path, content, fields=("text",), labels=(), check_language=False, **keys):
    with xopen(path, "wb", threads=0) as file:
        file.write(content.encode(keys.get("encoding", "utf-8")))
    columns = [*fields, "label" if labels else "answer"]
    source = resolve(DataSet(path=str(path), **keys), "de", columns, labels)
    return scored(
        StageSettings(
            source=source, language="de", fields=fields, labels=labels, check_language=check_language
        )
    )


@pytest.fixture
def supply(tmp_path, monkeypatch):
    """Put a file of our own making where a set's published file would be."""
    monkeypatch.setenv("TAIYAKU_DATA", str(tmp_path))

    def write(name, text):
        path = tmp_path / catalogue().instances[name].file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    return write


@pytest.mark.parametrize(
    ("name", "size"),
    {
        "chinese-ls": 524,
        "chinese-ls/paper": 457,
        "germanquad": 2204,
        "drcd": 3493,
        "jsquad": 4442,
        "tydiqa-goldp/id": 565,
        "tydiqa-goldp/ko": 276,
        "prdect-id": 4938,
        "prdect-id/paper": 4010,
    }.items(),
)
def test_real_sets_have_their_published_sizes(real_data, name, size):
    instances, facts = scored(named(name))
    assert (len(instances), facts["warnings"]) == (size, [])


def test_chinese_ls_keeps_the_quotes_inside_its_sentences(real_data):
    instances, _ = scored(named("chinese-ls"))
    assert all(each["fields"]["word"] in each["fields"]["sentence"] for each in instances)
    sentences = [instances[line - 1]["fields"]["sentence"] for line in (23, 40, 84, 386)]
    assert [sentence.count('"') for sentence in sentences] == [2, 1, 2, 2]
    assert not any(sentence.startswith('"') for sentence in sentences)


def test_the_authors_subsets_are_scikit_learns_draw(real_data):
    _, expected = train_test_split(range(1, 508), test_size=0.9, random_state=42)
    assert [each["id"] for each in scored(named("chinese-ls/paper"))[0]] == sorted(expected)
    stars = Counter(each["file_label"] for each in scored(named("prdect-id/paper"))[0])
    assert stars == {"1": 1649, "2": 356, "4": 356, "5": 1649}


def test_the_nsmc_excerpt_is_usable_and_recorded_as_one(real_data):
    if digest_file(real_data / "nsmc/ratings_test.txt") != catalogue().instances["nsmc"].copies[0].sha256:
        pytest.skip("TAIYAKU_DATA holds the whole of NSMC, not the excerpt")
    instances, facts = scored(named("nsmc"))
    assert Counter(each["gold"][0] for each in instances) == {"negative": 973, "positive": 1026}
    assert "an excerpt" in facts["note"]


def test_another_nsmc_file_is_not_called_the_excerpt_and_gives_the_authors_counts(supply):
    rows = "".join(f"{number}\t평 {number}\t{number % 2}\n" for number in range(4500))
    supply("nsmc", "id\tdocument\tlabel\n" + rows)
    first = named("nsmc/paper")
    instances, facts = scored(first)
    assert Counter(each["gold"][0] for each in instances) == {"negative": 2000, "positive": 2000}
    assert facts["note"] is None
    supply("nsmc", "id\tdocument\tlabel\n1\t평\t0\n")
    assert named("nsmc/paper") != first


@pytest.mark.parametrize(
    ("rows", "size", "refused", "message"),
    [
        (3961, None, False, "it has 3,961 instances, not the expected 4,000"),
        (3959, None, True, "marc/de has 3,959 instances, not the expected 4,000; .* `size: 3959`"),
        (3959, 3959, False, "it has 3,959 instances, not the expected 4,000"),
        (4000, 3959, True, "marc/de has 4,000 instances, but its `size` is 3,959"),
    ],
)
def test_a_set_of_another_size_is_refused_unless_it_is_near_or_accepted(supply, rows, size, refused, message):
    supply("marc/de", '{"text": "Das ist schlecht", "label": 0}\n' * rows)
    if refused:
        with pytest.raises(UserError, match=message):
            scored(named("marc/de", size=size))
    else:
        assert scored(named("marc/de", size=size))[1]["warnings"] == [message]


@pytest.mark.parametrize("name", ["sqac", "fquad"])
def test_squad_layout(supply, name):
    supply(name, json.dumps(SQUAD))
    assert scored(named(name, size=1))[0] == QUESTION


def test_tydiqa_lines(supply):
    supply(
        "tydiqa/ja",
        json.dumps({"id": 7, "passage_text": "in Bremen", "question_text": "Wo?", "answers": ANSWERS}),
    )
    assert scored(named("tydiqa/ja"))[0] == QUESTION


def test_germanquad_parquet(tmp_path, supply):
    path = tmp_path / "germanquad/test.parquet"
    answers = {"text": ["Bremen", " in Bremen"], "answer_start": [3, 0]}
    path.parent.mkdir()
    pq.write_table(
        pa.Table.from_pylist([{"id": 7, "context": "in Bremen", "question": "Wo?", "answers": answers}]), path
    )
    with pytest.raises(UserError, match="is not the published file"):
        named("germanquad")
    instances, facts = scored(named("germanquad", size=1, checksums={path.name: digest_file(path)}))
    assert instances == QUESTION
    assert "it may not be the published set" in facts["warnings"][0]


def test_marc_labels_are_stars_minus_one(supply):
    supply("marc/de", "".join(json.dumps({"id": "x", "text": "Na ja", "label": n}) + "\n" for n in range(5)))
    instances, facts = scored(named("marc/de", size=4))
    assert {each["id"]: each["gold"][0] for each in instances} == {
        1: "negative",
        2: "negative",
        4: "positive",
        5: "positive",
    }
    assert facts["dropped"] == {"neutral": 1}


def test_multils_has_repeated_and_empty_substitutes(supply):
    header = ["id", "language", "context", "target", *(f"substitution_{n}" for n in range(1, 31))]
    row = ["de_1", "german", '"Ja", sagte er rasch.', "rasch", "schnell", "schnell", "flott", *[""] * 27]
    supply("multils/de", "\t".join(header) + "\n" + "\t".join(row) + "\n")
    (instance,), _ = scored(named("multils/de", size=1))
    assert instance["fields"] == {"sentence": '"Ja", sagte er rasch.', "word": "rasch"}
    assert instance["gold"] == ["schnell", "flott"]


@pytest.mark.parametrize("name", [name for name, entry in catalogue().instances.items() if entry.shipped])
def test_the_demos_sets_say_that_they_are_model_written(name):
    instances, facts = scored(named(name))
    assert len(instances) == 4
    assert "model-written" in facts["note"]


@pytest.mark.parametrize(
    ("name", "content", "keys"),
    [
        ("a.csv", 'text,label\n"Schön, ja",1\nNein,0\n', {}),
        ("a.csv", "\ufeffExport\r\n\r\nLabel;Review\r\n1,0;Schön, ja\r\n;\r\n0,0; Nein \r\n", {}),
        ("a.tsv", "Schön, ja\t1\nNein\t0", {"encoding": "utf-16"}),
        ("a.tsv", "Note\tInhalt\n1\tSchön, ja\n0\tNein\n", {"columns": {"text": "Inhalt", "label": 1}}),
        ("a.csv.gz", 'id,LABEL,text\n7,1,"Schön, ja"\n8,0,Nein', {}),
        ("a.tsv.xz", "text\tlabel\nSchön, ja\t1\n\nNein\t0\n", {}),
        ("a.json.zst", '[{"text": "Schön, ja", "label": "1"}, {"text": "Nein", "label": 0}]', {}),
        ("a.jsonl", '{"text": "Schön, ja", "label": 1}\n{"text": "Nein", "label": 0.0}\n', {}),
    ],
)
def test_files_are_read_as_people_save_them(tmp_path, name, content, keys):
    instances, _ = own(tmp_path / name, content, labels=["0", "1"], **keys)
    assert [(each["fields"]["text"], each["gold"]) for each in instances] == [
        ("Schön, ja", ["1"]),
        ("Nein", ["0"]),
    ]


@pytest.mark.parametrize("label", ["spam", ""])
def test_an_unknown_label_names_its_row(tmp_path, label):
    with pytest.raises(UserError, match=f"a.csv, line 4: the label '{label}' is none of good, bad"):
        own(tmp_path / "a.csv", f'text,label\n"two\nlines",Good\nx,{label}\n', labels=["good", "bad"])


def test_several_answers_and_rows_that_cannot_be_scored(tmp_path):
    instances, facts = own(tmp_path / "a.csv", "text,answers\none,a | b\ntwo,\n,c\n")
    assert [each["gold"] for each in instances] == [["a | b", "a", "b"]]
    assert facts["dropped"] == {"no_answer": 1, "empty_field": 1}
    with pytest.raises(UserError, match="no usable instance"):
        own(tmp_path / "a.csv", "text,answer\n")


@pytest.mark.parametrize("cell", ["['Ulm', \"l'Aquila\"]", "['Ulm' \"l'Aquila\"]", '["Ulm", "l\'Aquila"]'])
def test_a_list_of_answers_that_pandas_wrote_into_a_cell(tmp_path, cell):
    quoted = cell.replace('"', '""')
    (instance,), _ = own(tmp_path / "a.csv", f'text,answers\nWo?,"{quoted}"\n')
    assert instance["gold"] == [cell, "Ulm", "l'Aquila"]


@given(st.lists(st.text(min_size=1).filter(lambda text: text == text.strip()), min_size=1, max_size=4))
def test_any_text_stays_text_and_in_its_row(tmp_path_factory, texts):
    folder = tmp_path_factory.mktemp("texts")
    rows = [{"text": text, "answer": f"#{n}"} for n, text in enumerate([*texts, "NaN", "1.50", "{text}"])]
    table = io.StringIO(newline="")
    csv.writer(table, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(
        [rows[0], *map(dict.values, rows)]
    )
    lines = "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    for name, content in ("a.csv", table.getvalue()), ("a.jsonl", lines):
        instances, _ = own(folder / name, content)
        assert [each["fields"] | {"answer": each["gold"][0]} for each in instances] == rows


def test_instances_in_another_language_are_refused_unless_the_task_vouches_for_them(tmp_path):
    french = "text,answer\nLa maison est de l'autre côté de la rivière.,x\n"
    with pytest.raises(UserError, match=r"listed under de, but looks like French.* `check_language: false`"):
        own(tmp_path / "a.csv", french, check_language=True)
    [warning] = own(tmp_path / "a.csv", french)[1]["warnings"]
    assert warning.startswith("it is listed under de, but looks like French")
    assert own(tmp_path / "a.csv", "text,answer\nDas Haus steht am Fluss.,x\n")[1]["warnings"] == []


def test_a_squad_file_that_is_nested_too_deeply_is_refused(tmp_path):
    with pytest.raises(UserError, match="nested too deeply"):
        own(tmp_path / "a.json", '{"data": [{"paragraphs": ' + "[" * 100_000, fields=["question", "passage"])


def test_a_users_squad_file_is_recognised(tmp_path):
    assert (
        own(tmp_path / "a.json", json.dumps(SQUAD, indent=2), fields=["question", "passage"])[0] == QUESTION
    )


def test_a_sample_follows_its_seed_and_a_larger_one_holds_a_smaller(tmp_path):
    content = "text,answer\n" + "".join(f"{number},a\n" for number in range(100))

    def ids(**keys):
        return {each["id"] for each in own(tmp_path / "a.csv", content, **keys)[0]}

    assert len(ids(sample=10)) == 10
    assert ids(sample=10) < ids(sample=20)
    assert ids(sample=10) != ids(sample=10, seed=1)


@pytest.mark.parametrize(
    ("cell", "label"),
    [
        (" VERY\u00a0 good ", "very good"),
        ("1.0", "01"),
        ("+1", "01"),
        ("1.000E+01", "10"),
        ("−1,0", "-1"),
        ("0,50", "0.5"),
        ("TRUE", "true"),
        (unicodedata.normalize("NFD", "결제"), "결제"),
    ],
)
def test_a_label_is_known_however_it_was_saved(tmp_path, cell, label):
    labels = ["very good", "01", "-1", "0.5", "10", "true", "결제"]
    (instance,), _ = own(tmp_path / "a.tsv", f"text\tlabel\nJa\t{cell}\n", labels=labels)
    assert instance["gold"] == [label]


def test_a_label_that_could_be_either_of_two_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"line 3: the label 'Us' is none of us, US$"):
        own(tmp_path / "a.csv", "text,label\na,US\nb,Us\n", labels=["us", "US"])


def test_a_header_in_another_language_is_not_scored(tmp_path):
    with pytest.raises(UserError, match=r"line 1: the label '분류' .* name its columns with `columns`"):
        own(tmp_path / "a.csv", "내용,분류\n똠방각하,a\n", labels=["a", "b"], encoding="cp949")


def test_decomposed_text_and_answers_are_joined_and_other_text_stays_as_it_is(tmp_path):
    # NFC would replace the second row's compatibility ideograph and split its Hindi letter.
    rows = [("수도는? Köln", "서울"), ("\ufa19 \u0958", "\ufa19")]
    content = "text,answer\n" + unicodedata.normalize("NFD", ",".join(rows[0])) + "\n" + ",".join(rows[1])
    instances, facts = own(tmp_path / "a.csv", content)
    assert [(each["fields"]["text"], *each["gold"]) for each in instances] == rows
    assert facts["warnings"][0] == "rows with decomposed letters (NFD), which were joined: 1"


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ("7.0", [["42", "42.0"], ["7", "7.0"]]),
        ("7.5", [["42", "42.0"], ["7.5"]]),
        ("Ulm", [["42.0"], ["Ulm"]]),
    ],
)
def test_whole_answers_that_a_data_frame_made_decimal_match_both_ways(tmp_path, other, expected):
    instances, _ = own(tmp_path / "a.csv", f"text,answer\nWie viele sind es?,42.0\nUnd jetzt?,{other}\n")
    assert [each["gold"] for each in instances] == expected


def test_a_row_that_no_first_line_can_match_is_left_out(tmp_path):
    instances, facts = own(tmp_path / "a.csv", 'text,answer\nWo?,"in\nUlm"\nWo denn?,"in\nUlm|Ulm"\n')
    assert ([each["id"] for each in instances], facts["dropped"]) == ([2], {"answer_of_several_lines": 1})
