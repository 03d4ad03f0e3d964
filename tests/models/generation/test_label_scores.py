import math

import pytest
import torch

from taiyaku.config.errors import UserError
from taiyaku.models.generation.chat import PromptEncoder
from taiyaku.models.generation.label_scores import Choice, first_tokens, label_scores, whole_labels
from tiny import ARCHITECTURES, random_model, save_tokenizer

PROMPTS = [
    "the cat sees ",
    "Japanese: 猫は犬を見る。\nEnglish: ",
    "a dog answer:",
    "sees the dog, sees a ",
    "the",
]
LABELS = ["dog", "zebra", "良い"]


@pytest.fixture
def encoder(tmp_path):
    return PromptEncoder(save_tokenizer(tmp_path, bos=True), False)


@torch.inference_mode()
def log_probability(model, tokens):
    steps = model(input_ids=torch.tensor([tokens])).logits[0].log_softmax(dim=-1)
    return sum(steps[place, token].item() for place, token in enumerate(tokens[1:]))


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("encode", [whole_labels, first_tokens])
def test_batched_scores_equal_a_plain_pass_over_one_prompt_and_label(encoder, architecture, encode):
    model, choices = random_model(architecture), encode(encoder, PROMPTS, LABELS)
    expected = [
        log_probability(model, choice.shared + ending) - log_probability(model, choice.shared)
        for choice in choices
        for ending in choice.endings
    ]
    for batch_size in (1, 3, None):
        scores = [score for row in label_scores(model, choices, batch_size) for score in row]
        assert scores == pytest.approx(expected, abs=2e-4)


def test_a_final_space_goes_with_the_label_as_in_running_text(encoder):
    (choice,) = whole_labels(encoder, ["the cat sees "], LABELS)
    assert [choice.shared] == encoder.encode(["the cat sees"])
    assert [encoder.tokenizer.decode(ending) for ending in choice.endings] == [" dog", " zebra", " 良い"]
    assert len(choice.endings[0]) == 1


def test_labels_are_scored_on_the_same_stretch_when_only_one_merges_with_the_prompt(tmp_path):
    folder = save_tokenizer(tmp_path, split_words=False)
    (folder / "chat_template.jinja").write_text("{{ messages[0].content }}</s>answer:")
    encoder = PromptEncoder(folder, True)
    (choice,) = whole_labels(encoder, ["dog"], ["yes", "zoo"])
    assert len(choice.shared) < len(encoder.encode(["dog"])[0])
    texts = [encoder.tokenizer.decode(choice.shared + ending) for ending in choice.endings]
    assert texts == ["doganswer:yes", "doganswer:zoo"]


@pytest.mark.parametrize(
    ("prompt", "ending"), [("Class:", " dog"), ("Class:\n", "dog"), ("类别：", "dog"), ('Class: "', "dog")]
)
def test_a_space_comes_before_the_label_only_where_text_would_have_one(encoder, prompt, ending):
    (choice,) = whole_labels(encoder, [prompt], LABELS)
    assert encoder.tokenizer.decode(choice.shared + choice.endings[0]) == prompt + ending


def test_first_token_scoring_leaves_the_prompt_alone_and_puts_no_space_before_the_label(encoder):
    (choice,) = first_tokens(encoder, ["sees "], ["zebra", "quail"])
    assert encoder.tokenizer.decode(choice.shared) == "sees "
    assert [encoder.tokenizer.decode(ending) for ending in choice.endings] == ["z", "q"]
    with pytest.raises(UserError, match="zebra and zoo start with the same token"):
        first_tokens(encoder, ["sees "], ["zebra", "zoo"])


def test_a_label_does_not_get_the_probability_of_labels_that_start_with_it():
    model, endings = random_model(), [[5], [5, 6], [5, 6, 7]]
    chance = [math.exp(label_scores(model, [Choice([1, 9], [ending])])[0][0]) for ending in endings]
    (scores,) = label_scores(model, [Choice([1, 9], endings)])
    expected = [chance[0] - chance[1], chance[1] - chance[2], chance[2]]
    assert scores == pytest.approx([math.log(each) for each in expected], abs=1e-5)


def test_a_broken_model_is_not_read_as_a_vote_for_the_first_label():
    model = random_model()
    model.get_output_embeddings().weight.data[3] = math.nan
    with pytest.raises(UserError, match="not a number"):
        label_scores(model, [Choice([1, 9], [[5], [6]])])
