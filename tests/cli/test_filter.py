import json

import pytest
from sentence_transformers import SentenceTransformer

from taiyaku.models.files.fetch import locate_model
from workflows import taiyaku

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
GOOD = [
    ("The train to the airport leaves at nine tomorrow.", "空港行きの電車は明日九時に出ます。"),
    ("I like cats.", "猫派です。"),
]
BAD = [
    ("The stock market fell.", "私の犬は庭で遊んでいる。"),
    ("Same text", "Same text"),
    GOOD[0],
    ("Alone", ""),
]


def test_filter_keeps_the_band_with_the_encoders_own_similarities(tmp_path):
    (tmp_path / "in.tsv").write_text("".join(f"{one}\t{other}\n" for one, other in [GOOD[0], *BAD, GOOD[1]]))
    out = tmp_path / "out.jsonl"
    result = taiyaku(
        "filter",
        tmp_path / "in.tsv",
        "--pair",
        "en-ja",
        "--encoder",
        ENCODER,
        "--min",
        0.4,
        "--max",
        0.999,
        "--out",
        out,
    )
    assert result.stdout.splitlines() == [
        "read 6",
        *(f"dropped 1 {reason}" for reason in ("duplicate", "empty", "below_band", "above_band")),
        "kept 2",
    ]
    model = SentenceTransformer(str(locate_model(ENCODER)[0]))
    assert [json.loads(line) for line in out.read_text().splitlines()] == [
        {
            "en": one,
            "ja": other,
            "similarity": pytest.approx(model.similarity(*model.encode([one, other])).item(), abs=1e-5),
        }
        for one, other in GOOD
    ]


def test_cleaning_comes_before_embedding_and_the_histogram_is_printed(tmp_path):
    rows = [*GOOD, (GOOD[0][0], "Der Zug zum Flughafen fährt morgen um neun."), ("Yes.", GOOD[0][1])]
    (tmp_path / "in.tsv").write_text("".join(f"{one}\t{other}\n" for one, other in rows))
    flags = [
        "--check-languages",
        "en,ja",
        "--max-length-ratio",
        3,
        "--histogram",
        "--min",
        0.4,
        "--out",
        tmp_path / "o.tsv",
    ]
    result = taiyaku("filter", tmp_path / "in.tsv", "--pair", "en-ja", "--encoder", ENCODER, *flags)
    assert "dropped 1 length_ratio\ndropped 1 wrong_language\n" in result.stdout
    bins = result.stdout.split("```")[1].splitlines()[2:]
    assert sum(int(line.split()[2]) for line in bins) == len(GOOD)
    assert "  - ja: 猫派です。" in result.stdout


@pytest.mark.parametrize(
    ("flags", "start"),
    [
        ([], "--min: give the band for x"),
        (
            ["--min", 0, "--check-languages", "fr"],
            "--check-languages: fr is neither en nor lua",
        ),
        (["--max-length-ratio", 1], "--max-length-ratio: Input should be greater than 1"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_any_work(tmp_path, flags, start):
    result = taiyaku(
        "filter", "in.tsv", "--pair", "en-lua", "--encoder", "x", *flags, "--out", tmp_path / "o.tsv"
    )
    assert result.stderr.startswith(f"Error: {start}")


def test_an_empty_band_is_refused_before_any_work(tmp_path):
    result = taiyaku(
        "filter", "in.tsv", "--pair", "en-ja", "--encoder", "x", "--min", 0.99, "--out", tmp_path / "o.tsv"
    )
    assert (result.returncode, result.stderr) == (1, "Error: --min (0.99) must be below max (0.95)\n")
