import math

import numpy as np
import pytest

from taiyaku.config.neurons import Lape
from taiyaku.config.stage import Job
from taiyaku.neurons import identify
from taiyaku.neurons.files import IDENTIFY, Counts, read_neurons, write_counts
from taiyaku.neurons.identify import entropy, select_neurons

LANGUAGES = ("en", "de", "ja")
PLANTED = {
    "dead": ((0, 0), (0, 0, 0)),
    "rare": ((0, 1), (0, 0, 0.01)),
    "everywhere": ((0, 2), (0.9, 0.9, 0.9)),
    "de": ((0, 3), (0, 0.8, 0)),
    "ja": ((1, 4), (0.01, 0.01, 0.7)),
    "de and ja": ((1, 5), (0, 0.6, 0.6)),
}
# Of the 60 probabilities, 11 are below the background's 42 at 0.2, and 7 above: the 48th smallest is 0.2.
# Above it are four neurons. By entropy: de (0), ja (0.14), de and ja (ln 2), everywhere (ln 3).
THREE_OF_TWENTY = Lape(share=0.15, activity_quantile=0.8, language_quantile=0.8)


def planted():
    probabilities = np.full((3, 2, 10), 0.2)
    for (layer, number), values in PLANTED.values():
        probabilities[:, layer, number] = values
    return dict(zip(LANGUAGES, probabilities, strict=True))


def named(neurons):
    names = {place: name for name, (place, _) in PLANTED.items()}
    return {
        language: [names.get(tuple(place), "background") for place in np.argwhere(mask)]
        for language, mask in neurons.items()
    }


def select(**changes):
    return select_neurons(planted(), THREE_OF_TWENTY.model_copy(update=changes))


def test_entropy_is_of_the_normalised_probabilities():
    columns = np.array([[0.9, 0.9, 0.9], [0, 0.6, 0.6], [0, 0.8, 0], [0.1, 0.1, 0.2], [0, 0, 0]]).T
    assert entropy(columns) == pytest.approx([math.log(3), math.log(2), 0, 1.5 * math.log(2), math.inf])


def test_the_worked_out_answer():
    selection = select()
    assert named(selection.neurons) == {"en": [], "de": ["de", "de and ja"], "ja": ["ja", "de and ja"]}
    assert selection[1:] == (0.2, 0.2, 4, 3)


def test_a_dead_neuron_is_never_ranked_even_without_an_activity_filter():
    selection = select(share=0.1, activity_quantile=0, language_quantile=0)
    assert named(selection.neurons) == {"en": [], "de": ["de"], "ja": ["rare"]}
    assert select(share=1, activity_quantile=0).selected == 19


def test_the_three_thresholds_act_apart():
    assert named(select(share=0.05).neurons) == {"en": [], "de": ["de"], "ja": []}
    # The 56th smallest probability is 0.7, which only "de" and "everywhere" exceed.
    active = select(activity_quantile=56 / 60)
    assert named(active.neurons) == {"en": ["everywhere"], "de": ["everywhere", "de"], "ja": ["everywhere"]}
    assert active[1:] == (0.7, 0.2, 2, 2)
    # The 55th is 0.6.
    barred = select(language_quantile=55 / 60)
    assert named(barred.neurons) == {"en": [], "de": ["de"], "ja": ["ja"]}
    assert barred[1:] == (0.2, 0.6, 4, 3)


def test_the_threshold_is_one_of_the_values_and_not_interpolated():
    probabilities = {"en": np.array([[0.1, 0.2, 0.3, 0.4, 0.5]]), "de": np.array([[0.6, 0.7, 0.8, 0.9, 1]])}
    assert select_neurons(probabilities, Lape(activity_quantile=0.87)).activity_threshold == 0.9


def test_ties_go_to_the_lower_layer():
    probabilities = {"en": np.array([[0, 0, 0], [1, 0, 0]]), "de": np.array([[0, 0, 1], [0, 0, 0]])}
    neurons = select_neurons(
        probabilities, Lape(share=1 / 6, activity_quantile=0, language_quantile=0)
    ).neurons
    assert (neurons["en"].sum(), np.argwhere(neurons["de"]).tolist()) == (0, [[0, 2]])


def test_the_stage_divides_by_each_languages_own_tokens_and_records_the_thresholds(tmp_path):
    tokens = {"en": 100_000, "de": 100, "ja": 3000}
    for language, probabilities in planted().items():
        (folder := tmp_path / "counts" / language).mkdir(parents=True)
        active = np.rint(probabilities * tokens[language]).astype(np.int64)
        write_counts(folder, IDENTIFY, Counts(active, tokens[language]))
    settings = identify.StageSettings(languages=["en", "ja", "de"], lape=THREE_OF_TWENTY)
    facts = identify.run(settings, Job(tmp_path, tmp_path, {"counts": [tmp_path / "counts"]}))

    found = named(read_neurons(tmp_path))
    assert list(found.items()) == [("en", []), ("ja", ["ja", "de and ja"]), ("de", ["de", "de and ja"])]
    assert (facts["activity_threshold"], facts["language_threshold"], facts["selected"]) == (0.2, 0.2, 3)
    assert (facts["neurons"], facts["tokens"]) == ({"en": 0, "ja": 2, "de": 2}, tokens)
