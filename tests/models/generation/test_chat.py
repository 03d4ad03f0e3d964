import json

import pytest
import tokenizers
import transformers

from taiyaku.config.errors import UserError
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.generation.chat import PromptEncoder, Shot
from tiny import TEXT, save_tokenizer

EOS, BOS = 0, 1
TURN = "answer:{{ messages[0].content | trim }}</s>{% if add_generation_prompt %}English:{% endif %}"
MESSAGES = ["yes", "  the cat\n\n猫 ", "a {{ dog }}"]


def with_template(folder, template):
    (folder / "chat_template.jinja").write_text(template)
    return folder


def library_ids(folder, message):
    return transformers.AutoTokenizer.from_pretrained(folder).apply_chat_template(
        [{"role": "user", "content": message}], add_generation_prompt=True, return_dict=False
    )


def test_ids_are_the_librarys_even_where_the_message_merges_with_the_template(tmp_path):
    folder = with_template(save_tokenizer(tmp_path, split_words=False), TURN)
    rows = PromptEncoder(folder, True).encode(MESSAGES)
    assert rows == [library_ids(folder, message) for message in MESSAGES]
    (frame,) = Tokenizer(folder).encode(["answer:"])
    assert rows[0][: len(frame)] != frame


@pytest.mark.parametrize("scheme", ["first", "always"])
def test_ids_are_the_librarys_with_word_start_marks_and_tokens_that_strip(tmp_path, scheme):
    backend = tokenizers.Tokenizer(tokenizers.models.BPE(unk_token="<unk>"))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace(prepend_scheme=scheme)
    special = ["</s>", "<unk>", tokenizers.AddedToken("<|user|>", rstrip=True, special=True)]
    backend.train_from_iterator(
        TEXT, tokenizers.trainers.BpeTrainer(special_tokens=special, show_progress=False)
    )
    backend.save(str(tmp_path / "tokenizer.json"))
    declared = {"eos_token": "</s>", "chat_template": "<|user|>\n{{ messages[0].content }}</s>answer"}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(declared))
    encoder = PromptEncoder(tmp_path, True)
    assert encoder.encode(["the dog"]) == [library_ids(tmp_path, "the dog")]
    assert encoder.stops == {0, 1, 2}


@pytest.mark.parametrize("tokenizer_adds", [False, True])
@pytest.mark.parametrize("template_adds", [False, True])
def test_there_is_one_bos_where_the_model_uses_one(tmp_path, tokenizer_adds, template_adds):
    folder = with_template(
        save_tokenizer(tmp_path, bos=tokenizer_adds), "{{ bos_token }}" * template_adds + TURN
    )
    (row,) = PromptEncoder(folder, True).encode(["yes"])
    expected = [0] if tokenizer_adds or template_adds else []
    assert [place for place, token in enumerate(row) if token == BOS] == expected


@pytest.mark.parametrize("chat_template", [False, True])
def test_a_message_that_spells_special_tokens_stays_text(tmp_path, chat_template):
    encoder = PromptEncoder(with_template(save_tokenizer(tmp_path, bos=True), TURN), chat_template)
    (row,) = encoder.encode(["struck <s>out</s> here"])
    assert (row.count(BOS), row.count(EOS)) == (1, int(chat_template))
    assert "struck <s>out</s> here" in encoder.tokenizer.decode(row)


def test_a_model_without_a_template_gets_the_prompt_as_it_is(tmp_path):
    encoder = PromptEncoder(save_tokenizer(tmp_path), True)
    assert not encoder.uses_template
    assert encoder.encode(MESSAGES) == Tokenizer(tmp_path).encode(MESSAGES)


@pytest.mark.parametrize(
    ("template", "message"),
    [("{{ raise_exception('needs a system turn') }}", "needs a system turn"), ("hello", "exactly once")],
)
def test_an_unusable_template_is_refused(tmp_path, template, message):
    with pytest.raises(UserError, match=message):
        PromptEncoder(with_template(save_tokenizer(tmp_path), template), True)


# Only the assistant's turns end in a special token, as in Mistral's template.
CONVERSATION = (
    "{% for m in messages %}{% if m.role == 'user' %}answer:{{ m.content | trim }} English:"
    "{% else %}{{ m.content }}</s>{% endif %}{% endfor %}"
)
SHOTS = [Shot(" the cat:", "yes"), Shot("a dog: ", "猫")]


def test_examples_are_earlier_turns_with_the_librarys_ids(tmp_path):
    folder = with_template(save_tokenizer(tmp_path, split_words=False), CONVERSATION)
    turns = [
        {"role": role, "content": text}
        for role, text in zip(["user", "assistant"] * 3, [*SHOTS[0], *SHOTS[1], "yes"], strict=False)
    ]
    expected = transformers.AutoTokenizer.from_pretrained(folder).apply_chat_template(
        turns, add_generation_prompt=True, return_dict=False
    )
    encoder = PromptEncoder(folder, True)
    assert encoder.with_shots(SHOTS).encode(["yes"]) == [expected]
    assert expected.count(EOS) == 2
    assert encoder.encode(["yes"]) == [library_ids(folder, "yes")]


def test_without_a_template_examples_are_running_text_after_one_bos(tmp_path):
    encoder = PromptEncoder(save_tokenizer(tmp_path, bos=True), True)
    rows = encoder.with_shots([Shot("<s>the cat:", "yes"), SHOTS[1]]).encode(["<s>dog:"], " no")
    assert rows == Tokenizer(tmp_path).encode(["the cat: yes\n\na dog: 猫\n\ndog: no"])


def test_an_example_that_spells_special_tokens_stays_text(tmp_path):
    encoder = PromptEncoder(with_template(save_tokenizer(tmp_path), CONVERSATION), True)
    (row,) = encoder.with_shots([Shot("<s>a</s>", "</s>b")]).encode(["c</s>"])
    assert (row.count(BOS), row.count(EOS)) == (0, 1)
    assert encoder.tokenizer.decode(row) == "answer:<s>a</s> English:</s>banswer:c</s> English:"


def test_a_template_that_drops_turns_is_refused_for_examples(tmp_path):
    encoder = PromptEncoder(with_template(save_tokenizer(tmp_path), TURN), True)
    with pytest.raises(UserError, match="each message exactly once"):
        encoder.with_shots(SHOTS).encode(["yes"])
