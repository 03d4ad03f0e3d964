import json

import pytest
import tokenizers
import torch
import transformers
from jinja2 import TemplateError
from safetensors.torch import load_file

from taiyaku.config.decoding import Decode
from taiyaku.config.errors import UserError
from taiyaku.config.training import Adapter, Lora
from taiyaku.models.files.folder import ModelNotes, note_decoding, write_notes
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.generation.generator import Manner
from taiyaku.models.generation.translator import tuned_translator
from taiyaku.models.prompts import render_prompt
from taiyaku.models.training.adapters import add_adapter
from taiyaku.models.training.trainable import save_trained
from taiyaku.translation.systems.export import export
from tiny import random_model, save_model, save_sentencepiece, save_tokenizer

PROMPTS = {
    "en-ja": 'Say "{{it}}":\nEnglish: {source}\nJapanese: {target}',
    "ja-en": "猫: {source}\n犬: {target}",
}
SOURCE = "the cat sees {{ the }} dog."


def with_pieces(folder, **options):
    save_sentencepiece(folder, add_dummy_prefix=True, **options)
    declared = json.loads((folder / "tokenizer_config.json").read_bytes())
    (folder / "tokenizer_config.json").write_text(json.dumps(declared | {"add_bos_token": True}))


def with_first_word_mark(folder):
    save_tokenizer(folder, bos=True)
    backend = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace("Ġ", prepend_scheme="first")
    backend.save(str(folder / "tokenizer.json"))


@pytest.mark.parametrize(
    "save",
    [
        save_tokenizer,
        lambda folder: save_tokenizer(folder, bos=True),
        save_sentencepiece,
        with_pieces,
        with_first_word_mark,
    ],
)
def test_the_chat_template_gives_the_tokens_that_the_model_was_tuned_on(tmp_path, save):
    random_model("llama").save_pretrained(model := tmp_path / "model")
    save(model)
    (model / "chat_template.jinja").write_text("the base model's")
    write_notes(model, ModelNotes(prompts=PROMPTS))
    assert export(model, tmp_path / "out", direction="ja-en") == ["ja-en", "en-ja"]
    loaded = transformers.AutoTokenizer.from_pretrained(tmp_path / "out")

    def ids(text, system=None):
        turns = [{"role": "system", "content": system}] * bool(system) + [{"role": "user", "content": text}]
        return loaded.apply_chat_template(turns, add_generation_prompt=True, return_dict=False)

    tuned = {way: Tokenizer(model).encode([render_prompt(each, SOURCE)])[0] for way, each in PROMPTS.items()}
    assert ids(SOURCE) == ids(SOURCE, "You are helpful.") == tuned["ja-en"]
    assert ids(SOURCE, "en-ja") == ids(render_prompt(PROMPTS["en-ja"], SOURCE)) == tuned["en-ja"]
    with pytest.raises(TemplateError, match="translates ja-en and en-ja only"):
        ids(SOURCE, "en-de")


def test_plain_generate_decodes_as_the_model_was_scored_and_not_as_its_base_would(tmp_path):
    model = save_model(tmp_path / "model", "llama")
    transformers.GenerationConfig(
        do_sample=True, repetition_penalty=5.0, eos_token_id=[0, 7]
    ).save_pretrained(model)
    write_notes(model, ModelNotes(prompts=PROMPTS))
    note_decoding(model, decode := Decode(max_new_tokens=12))
    export(model, out := tmp_path / "out")
    tokenizer = transformers.AutoTokenizer.from_pretrained(out)
    inputs = tokenizer.apply_chat_template([{"role": "user", "content": SOURCE}], return_tensors="pt")
    loaded = transformers.AutoModelForCausalLM.from_pretrained(out)
    written = loaded.generate(**inputs)[0, inputs["input_ids"].shape[1] :]
    assert tokenizer.decode(written) == tuned_translator(model, "en-ja", Manner(decode))([SOURCE])[0].raw
    assert loaded.generation_config.eos_token_id == [0, 7]


@pytest.mark.parametrize("adapted", [False, True])
@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_a_precision_rounds_the_float32_export(tmp_path, adapted, precision):
    model = base = save_model(tmp_path / "base")
    if adapted:
        (model := tmp_path / "adapter").mkdir()
        save_trained(
            add_adapter(random_model(), Lora()), base, Adapter(lora=Lora(), base="../base"), PROMPTS, model
        )
    export(model, tmp_path / "whole")
    export(model, tmp_path / "half", precision)
    whole, half = (load_file(tmp_path / name / "model.safetensors") for name in ("whole", "half"))
    dtype = getattr(torch, precision)
    torch.testing.assert_close(half, {name: each.to(dtype) for name, each in whole.items()}, atol=0, rtol=0)
    assert transformers.AutoModelForCausalLM.from_pretrained(tmp_path / "half").dtype == dtype


def test_weights_beyond_float16_are_refused(tmp_path):
    with pytest.raises(UserError, match="beyond float16"):
        export(save_model(tmp_path / "base", initializer_range=1e6), tmp_path / "out", "float16")
    assert not (tmp_path / "out").exists()
