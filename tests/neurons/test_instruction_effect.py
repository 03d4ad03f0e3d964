import json

import numpy as np
import pytest

from taiyaku.config.scoring import Statistics
from taiyaku.neurons.files import Dump
from taiyaku.neurons.instruction_effect import PromptPairs, compare_instructions, read_passages

WIDTH = 21
NUMBERS = np.arange(2 * WIDTH).reshape(2, WIDTH)
NEURONS = {"en": NUMBERS < 12, "de": NUMBERS >= 18, "ja": NUMBERS < 0}
SETTINGS = Statistics(resamples=999)


def dump(active):
    return Dump(np.packbits(active, axis=-1), WIDTH, [{"id": 2 * n} for n in range(len(active))])


def draw(random, count, english=0.5, german=0.5):
    return random.random((count, 2, WIDTH)) < np.where(NEURONS["en"], english, german)


def test_a_planted_effect_is_found_with_its_sign_size_and_interval():
    random = np.random.default_rng(0)
    english, target = draw(random, 100), draw(random, 100, english=0.3, german=0.8)
    pairs = dict.fromkeys(["de", "ja"], PromptPairs(dump(english), dump(target)))
    rows = compare_instructions(pairs, NEURONS, SETTINGS)
    assert [(row["language"], row["neuron_language"]) for row in rows] == [
        ("de", "de"),
        ("de", "en"),
        ("ja", "en"),
    ]
    for row, planted in zip(rows, [0.3, -0.2, -0.2], strict=True):
        mask = NEURONS[row["neuron_language"]]
        changes = target[:, mask].mean(axis=1) - english[:, mask].mean(axis=1)
        assert row["delta"] == pytest.approx(changes.mean()) == pytest.approx(planted, abs=0.05)
        assert row["delta_high"] - row["delta_low"] == pytest.approx(2 * 1.96 * changes.std() / 10, rel=0.15)
        assert (row["p_value"], row["p_adjusted"], row["n"]) == (0.001, 0.003, 100)


def test_no_effect_is_found_about_as_rarely_as_the_level_says():
    random = np.random.default_rng(0)
    found = 0
    for _ in range(200):
        pairs = {"de": PromptPairs(dump(draw(random, 40)), dump(draw(random, 40)))}
        found += any(row["p_adjusted"] < 0.05 for row in compare_instructions(pairs, NEURONS, SETTINGS))
    assert 2 <= found <= 20


def test_instances_that_share_a_passage_count_once(tmp_path):
    random = np.random.default_rng(0)
    english, target = dump(draw(random, 30, german=0.1)), dump(draw(random, 30, german=0.9))
    records = [{"id": n, "fields": {"passage": f"passage {n // 20}"}} for n in range(60)]
    (tmp_path / "instances.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    pairs = {"de": PromptPairs(english, target, read_passages(tmp_path, english))}
    p_values = [
        compare_instructions(pairs, NEURONS, Statistics(resamples=999, unit=unit))[0]["p_value"]
        for unit in ("document", "segment")
    ]
    assert p_values == [0.25, 0.001]


def test_without_neurons_there_is_nothing_to_test():
    same = dump(draw(np.random.default_rng(0), 3))
    assert compare_instructions({"ja": PromptPairs(same, same)}, {"ja": NEURONS["ja"]}, SETTINGS) == []
