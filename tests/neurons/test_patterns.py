import numpy as np

from taiyaku.neurons.files import Dump
from taiyaku.neurons.instruction_effect import active_rates, language_shares, patterns_per_layer


def masks(*layers):
    return np.array([[bit == "1" for bit in layer] for layer in layers])


def dump(*prompts):
    return Dump(np.packbits([masks(*prompt) for prompt in prompts], axis=-1), 10, [])


ENGLISH = dump(["1111000001", "0000000000"], ["1000000000", "1111111111"])
TARGET = dump(["1100110000", "0000000001"], ["1000000011", "1111111111"])


def test_the_four_patterns_are_means_over_pairs_and_ignore_the_filler_bits():
    patterns = {name: counts.tolist() for name, counts in patterns_per_layer(ENGLISH, TARGET).items()}
    assert patterns == {
        "both_act": [1.5, 5],
        "both_nonact": [5, 4.5],
        "only_en_act": [1.5, 0],
        "only_tgt_act": [2, 0.5],
    }


def test_a_share_pools_the_layers_and_is_undefined_without_neurons():
    neurons = {
        "en": masks("0000000000", "0000000000"),
        "de": masks("1100100000", "0000000001"),
        "ja": masks("0000010000", "0000000000"),
    }
    # 2 of de's 4 neurons are active on each prompt. A mean of the layers' shares would differ for TARGET.
    assert language_shares(active_rates(ENGLISH), neurons) == {"en": None, "de": 0.5, "ja": 0}
    assert language_shares(active_rates(TARGET), neurons) == {"en": None, "de": 0.75, "ja": 0.5}
