import json
import re

import pytest
import sentencepiece
import torch
import transformers

from scripted_server import scripted_server
from taiyaku.config.base import placeholders
from taiyaku.config.endpoints import Endpoint
from taiyaku.config.errors import UserError
from taiyaku.config.instructions import Task
from taiyaku.data.languages.identification import identify
from taiyaku.instructions import translate_texts
from taiyaku.instructions.records import WORDINGS, read_records
from taiyaku.instructions.tasks import whole_task
from taiyaku.instructions.translate_texts import from_english
from taiyaku.models.endpoints.folder import write_endpoint
from taiyaku.models.files.fetch import locate_model
from taiyaku.models.generation.generator import Translation
from tiny import new_job

TEMPLATE = "Read it. Say `{label_a}` or `no`, one of {labels}.\n\nText: {text}\n{more}\nClass: "
SENTENCES = {"en": "the dog", "de": "der hund", "ja": "inu desu"}


def translate_template(template, translate):
    return translate_texts.translate_template(
        template, lambda texts: [Translation("", translate(text), False) for text in texts]
    )


def test_sentences_are_translated_whole_with_placeholders_labels_and_layout_intact():
    seen = []

    def shout(sentence):
        seen.append(sentence)
        return sentence.upper()

    translated = translate_template(TEMPLATE, shout)
    assert translated == (
        "READ IT. SAY `{label_a}` OR `no`, ONE OF {labels}.\n\nTEXT: {text}\n{more}\nCLASS: ",
        0,
    )
    assert seen == ["Read it.", "Say X1 or X2, one of X3.", "Text", "Class"]


def test_placeholders_follow_the_translations_word_order():
    def reverse(sentence):
        return " ".join(sentence.split()[::-1])

    assert translate_template("{a} before {b}", reverse).wording == "{b} before {a}"


@pytest.mark.parametrize(("lost", "in_pieces"), [("X2", 0), (r"\w*\d", 1)])
def test_a_translator_that_loses_stand_ins_loses_no_placeholder(lost, in_pieces):
    translated = translate_template("say {a} or {b} now", lambda sentence: re.sub(lost, "", sentence).upper())
    assert translated == ("SAY {a} OR {b} NOW", in_pieces)


def test_t5_translates_the_built_in_text_and_refuses_a_language_that_it_lacks(tmp_path):
    folder, _ = locate_model("google-t5/t5-small")
    english = whole_task("rc", Task()).prompts["en"].wordings[0]
    job = new_job(tmp_path, {"model": folder})
    translate_texts.run(translate_texts.StageSettings(language="de", wordings=[english]), job)
    ((_, wording, in_pieces),) = (record.values() for record in read_records(job.out / WORDINGS))
    assert (identify([wording])[0][0], in_pieces) == ("de", 0)
    assert placeholders(wording) == placeholders(english)
    assert wording.count("\n") == english.count("\n")
    assert wording.endswith(": ")
    with pytest.raises(UserError, match=r"translators\.ja: this model translates into de, fr, ro only"):
        translate_texts.run(translate_texts.StageSettings(language="ja", wordings=[english]), job)


def pieces(folder, extra=()):
    """Train a sentencepiece model, and write the vocabulary file that Marian and M2M-100 keep beside it."""
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(SENTENCES.values()),
        model_prefix=folder / "sp",
        model_type="word",
        vocab_size=9,
        minloglevel=2,
    )
    words = ["▁" + word for sentence in SENTENCES.values() for word in sentence.split()]
    vocabulary = ["<s>", "<pad>", "</s>", "<unk>", *words, *extra]
    (folder / "words.json").write_text(json.dumps({piece: number for number, piece in enumerate(vocabulary)}))
    return str(folder / "sp.model"), str(folder / "words.json")


def marian(folder):
    model, vocabulary = pieces(folder, [">>deu<<", ">>jpn<<"])
    tokenizer = transformers.MarianTokenizer(model, model, vocabulary)
    examples = [
        tokenizer(f">>{token}<< the dog", text_target=SENTENCES[code])
        for code, token in (("de", "deu"), ("ja", "jpn"))
    ]
    return "marian", tokenizer, examples


def with_codes(tokenizer, codes):
    examples = []
    for code in ("de", "ja"):
        tokenizer.src_lang, tokenizer.tgt_lang = codes["en"], codes[code]
        examples.append(tokenizer("the dog", text_target=SENTENCES[code]))
    tokenizer.src_lang = codes["ja"]
    return "m2m_100", tokenizer, examples


def m2m_100(folder):
    model, vocabulary = pieces(folder)
    return with_codes(transformers.M2M100Tokenizer(vocabulary, model), {code: code for code in SENTENCES})


def nllb(folder):
    vocabulary = ["<s>", "<pad>", "</s>", "<unk>", "▁", *"thedogrunis"]
    tokenizer = transformers.NllbTokenizer(
        {piece: number for number, piece in enumerate(vocabulary)}, merges=[]
    )
    return with_codes(tokenizer, {"en": "eng_Latn", "de": "deu_Latn", "ja": "jpn_Jpan"})


@pytest.mark.parametrize("family", [marian, m2m_100, nllb])
def test_each_family_is_told_its_target_as_in_its_training(tmp_path, family):
    """The stand-in learns one sentence in two languages, from what the family's own tokenizer gives it."""
    model_type, tokenizer, examples = family(tmp_path)
    shape = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    config = transformers.AutoConfig.for_model(
        model_type,
        **{f"{side}_{key}": value for side in ("encoder", "decoder") for key, value in shape.items()},
        **dict.fromkeys(["dropout", "attention_dropout", "encoder_layerdrop", "decoder_layerdrop"], 0.0),
        vocab_size=max(token for example in examples for token in example["input_ids"] + example["labels"])
        + 1,
        d_model=32,
        scale_embedding=True,
        pad_token_id=1,
        eos_token_id=2,
        forced_eos_token_id=2,
        decoder_start_token_id=2,
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForSeq2SeqLM.from_config(config)
    optimiser = torch.optim.Adam(model.parameters(), lr=1e-2)
    batch = {key: torch.tensor([example[key] for example in examples]) for key in ("input_ids", "labels")}
    for _ in range(150):
        model(**batch).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    model.save_pretrained(tmp_path / "model")
    tokenizer.save_pretrained(tmp_path / "model")
    for code in ("de", "ja"):
        assert from_english(tmp_path / "model", code)(["the dog"])[0].hypothesis == SENTENCES[code]
    with pytest.raises(UserError, match="translates into"):
        from_english(tmp_path / "model", "chr")


def test_an_endpoint_translates_the_texts(tmp_path):
    with scripted_server(lambda body: body["messages"][0]["content"].split("\n")[1][9:].upper()) as server:
        model = write_endpoint(Endpoint(endpoint=server.address, name="m"), tmp_path)
        job = new_job(tmp_path, {"model": model})
        translate_texts.run(translate_texts.StageSettings(language="de", wordings=["Read {text} now."]), job)
    assert read_records(job.out / WORDINGS)[0]["wording"] == "READ {text} NOW."
