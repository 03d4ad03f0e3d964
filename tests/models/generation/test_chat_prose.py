"""Templates that are written here to behave as those of the families that they are named after."""

import pytest
import tokenizers
import transformers

from taiyaku.config.errors import UserError
from taiyaku.models.files.fetch import locate_model
from taiyaku.models.generation.chat import PromptEncoder, Shot
from tiny import save_tokenizer

SPECIAL = ["<|start|>", "<|end|>", "<|body|>", "<|done|>", "[INST]", "[/INST]"]
PROSE = "You are a helpful assistant."
DATE = "Today Date: {{ strftime_now('%d %b %Y') }}"
CHATML = "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
HEADERS = "{% for m in messages %}<|start|>{{ m.role }}<|body|>\n\n{{ m.content | trim }}<|end|>{% endfor %}"
ASK = "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
ASK_ALWAYS = "<|start|>assistant<|body|>{{ '\n\n' }}"
NO_SYSTEM_ROLE = "{% if messages[0].role == 'system' %}{{ raise_exception('no system role') }}{% endif %}"


def turns(user, assistant):
    return (
        f"{{% for m in messages %}}{{% if m.role == 'user' %}}{user}{{% else %}}{assistant}{{% endif %}}"
        "{% endfor %}"
    ).replace("TEXT", "{{ m.content }}")


INST = turns("[INST]TEXT[/INST]", "TEXT</s>")
# Each holds PREAMBLE where the template speaks for itself, and then comes what it says there.
FAMILIES = {
    "qwen2.5": (
        "PREAMBLE" + CHATML + ASK,
        f"{{% if messages[0].role != 'system' %}}<|start|>system\n{PROSE}<|end|>\n{{% endif %}}",
    ),
    "llama3.2": (
        "<s>PREAMBLE" + HEADERS + "{% if add_generation_prompt %}" + ASK_ALWAYS + "{% endif %}",
        f"<|start|>system<|body|>\n\nCutting Knowledge Date: December 2023\n{DATE}\n\n<|end|>",
    ),
    "llama3, which always asks": ("<s>PREAMBLE" + HEADERS + ASK_ALWAYS, "<|start|>system<|body|>Obey<|end|>"),
    "llama2": (
        turns("<s>[INST] PREAMBLETEXT [/INST]", " TEXT </s>"),
        f"{{% if loop.first %}}<<SYS>>\n{PROSE}\n<</SYS>>\n\n{{% endif %}}",
    ),
    "gemma": (
        NO_SYSTEM_ROLE
        + "<s>"
        + turns("<|start|>user\nPREAMBLETEXT<|end|>\n", "<|start|>model\nTEXT<|end|>\n")
        + "{% if add_generation_prompt %}<|start|>model\n{% endif %}",
        f"{{% if loop.first %}}{PROSE}\n\n{{% endif %}}",
    ),
    "mistral small": ("<s>PREAMBLE" + INST, f"[SYSTEM_PROMPT]{PROSE} {DATE}[/SYSTEM_PROMPT]"),
    "mistral nemo": (
        "<s>" + turns("[INST]PREAMBLETEXT[/INST]", "TEXT</s>"),
        f"{{% if loop.last %}}{PROSE}\n\n{{% endif %}}",
    ),
    "phi3": (
        "PREAMBLE"
        + CHATML
        + "{% if add_generation_prompt %}<|start|>assistant\n{% else %}<|done|>{% endif %}",
        f"<|start|>system\n{PROSE}<|end|>\n",
    ),
    "vicuna": ("<s>PREAMBLE" + turns("USER: TEXT ASSISTANT:", " TEXT</s>"), f"{PROSE} "),
}
SHOTS = [Shot("Gut?", "ja"), Shot(PROSE, "nein")]


def saved(folder, template):
    backend = tokenizers.Tokenizer.from_file(str(save_tokenizer(folder) / "tokenizer.json"))
    backend.add_special_tokens(SPECIAL)
    backend.save(str(folder / "tokenizer.json"))
    (folder / "chat_template.jinja").write_text(template)
    return folder


def library_ids(folder, shots, message):
    texts = [*(text for shot in shots for text in shot), message]
    chat = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]
    return transformers.AutoTokenizer.from_pretrained(folder).apply_chat_template(
        chat, add_generation_prompt=True, return_dict=False
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_a_prompt_is_what_the_template_would_give_without_its_own_words(tmp_path, family):
    template, preamble = FAMILIES[family]
    talking = saved(tmp_path / "talking", template.replace("PREAMBLE", preamble))
    silent = saved(tmp_path / "silent", template.replace("PREAMBLE", ""))
    encoders = [PromptEncoder(folder, True) for folder in (talking, silent)]
    for shots in ([], SHOTS):
        expected = library_ids(silent, shots, "Wie geht es?")
        assert library_ids(talking, shots, "Wie geht es?") != expected
        for encoder in encoders:
            assert encoder.with_shots(shots).encode(["Wie geht es?"]) == [expected]


def test_smollm2_reads_role_markers_and_the_users_text_alone():
    folder, _ = locate_model("HuggingFaceTB/SmolLM2-135M-Instruct")
    encoder, library = PromptEncoder(folder, True), transformers.AutoTokenizer.from_pretrained(folder)
    assert "helpful AI assistant" in library.decode(library_ids(folder, [], "Hallo"))
    asked = "<|im_start|>user\nHallo<|im_end|>\n<|im_start|>assistant\n"
    assert encoder.encode(["Hallo"]) == [library.encode(asked)]
    primed = encoder.with_shots([Shot("Hallo", "ja")])
    assert primed.encode(["Hallo"]) == [library.encode(f"{asked}ja<|im_end|>\n{asked}")]


def test_a_date_in_every_turn_is_fixed(tmp_path):
    stamp = "{% if strftime_now is defined %}{{ strftime_now('%Y-%m-%d %H:%M, %-d %B') }}{% endif %}"
    encoder = PromptEncoder(saved(tmp_path, turns(stamp + " TEXT", "TEXT</s>")), True)
    assert encoder.tokenizer.decode(*encoder.encode(["Hallo"])) == "2024-07-26 00:00, 26 July Hallo"


@pytest.mark.parametrize(
    "template",
    [
        turns("[INST]Be brief. TEXT[/INST]", "TEXT</s>"),
        INST + "Let us think step by step",
        PROSE + " {{ messages[0].content }}",
    ],
)
def test_words_that_cannot_be_left_out_are_refused(tmp_path, template):
    with pytest.raises(UserError, match=r"adds words to every prompt .* set chat_template: false"):
        PromptEncoder(saved(tmp_path, template), True)
