"""The neurons of the translation study's own models."""

import json

import numpy as np
import pytest
import torch
import transformers
import yaml

from taiyaku.config.errors import UserError
from taiyaku.data.corpus import Corpus
from taiyaku.neurons import language_text
from taiyaku.neurons.files import HELD_OUT, IDENTIFY, read_neurons, read_sentences
from taiyaku.plan.estimates import Estimates
from taiyaku.plan.run import Run
from taiyaku.stats.tables import read_table
from tiny import new_job, store_pairs
from tiny_study import changed, write_inputs
from workflows import planned, snakemake

FOLDER = "results/mine/translation"
STUDY = """
name: mine
translation:
  languages: [en, ja]
  small_model: {}
  corpus: synthetic/corpus
  formats: [mix, en-ja2mix]
  finetune: {train: [synthetic/finetune], dev: synthetic/dev, tunings: [full, {name: lora, formats: [mix]}]}
  split: {test: 10}
  test_sets: {held: {split: test}}
  metrics: [chrf]
neurons:
  models: [translation:original, translation:en-ja, translation:mix.lora]
  languages: [ja, en]
  text: translation:held
"""


def start(**neurons):
    config = yaml.safe_load(STUDY)
    config["neurons"] |= neurons
    return Run(config)


def test_each_spelling_leads_to_the_studys_own_folder_and_fetches_nothing():
    run = start()
    jobs = run.neurons
    assert [(folder, jobs.bases[name]) for name, folder in jobs.models.items()] == [
        (f"{FOLDER}/small_model", []),
        (f"{FOLDER}/pretrained/en-ja", []),
        (f"{FOLDER}/models/mix.lora", [f"{FOLDER}/pretrained/mix"]),
    ]
    assert jobs.pairs == {language: [f"{FOLDER}/split/test"] for language in ("ja", "en")}
    assert not any("translation:" in each for each in [*run.fetches.uses, *Estimates(run).unknown])
    assert "overlap" not in jobs.figures()
    assert "lacks translation:original" in start(models=["translation:mix"]).neurons.figures()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"models": ["translation:ja-en"]}, "neurons.models[0]: the translation study has no model 'ja-en'"),
        ({"models": ["translation:en-ja2mix.lora"]}, "only original, mix, en-ja, en-ja2mix, mix.full"),
        ({"models": ["translation:"]}, "neurons.models[0]: the translation study has no model ''"),
        ({"text": "translation:bsd"}, "neurons.text: 'bsd' is none of translation.test_sets (held)"),
        ({"languages": ["en", "de"]}, "neurons.text: translation:held has no de, only en and ja"),
        ({"text": {"name": "translation:held", "urls": {"a": "b"}}}, "belong in translation.test_sets.held"),
    ],
)
def test_a_mistake_names_its_key_and_the_choices(keys, message):
    with pytest.raises(UserError) as error:
        start(**keys)
    assert message in str(error.value)


def test_a_starting_model_without_known_neurons_is_refused_before_it_is_trained(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "phimoe"}')
    config = yaml.safe_load(STUDY)
    config["translation"] |= {"small_model": None, "model": str(tmp_path)}
    with pytest.raises(UserError, match=r"neurons.models\[0\]: cannot find the neurons"):
        Run(config)


def test_each_language_reads_its_own_side_and_holds_out_the_same_pairs(tmp_path):
    pairs = store_pairs(tmp_path / "pairs", [(f"en {n}", f"ja {n}") for n in range(10)])
    jobs, found = start(held_out=3).neurons, {}
    for language in ("en", "ja"):
        job = new_job(tmp_path / language, {"pairs": pairs})
        language_text.run(language_text.StageSettings.model_validate_json(jobs.language_text(language)), job)
        found[language] = [read_sentences(job.out, part) for part in (HELD_OUT, IDENTIFY)]
    assert list(map(len, found["en"])) == [3, 7]
    assert found["ja"] == [[text.replace("en", "ja") for text in part] for part in found["en"]]
    assert found["ja"] != found["en"]


@pytest.mark.slow
def test_a_whole_run_sets_the_start_a_format_and_an_adapter_side_by_side(tmp_path):
    import peft

    write_inputs(tmp_path)
    models = [f"translation:{name}" for name in ("original", "en-de", "en-de.lora")]
    config = changed(
        formats=["en-de"],
        pretrain={"learning_rate": 3e-3},
        finetune={"tunings": [{"name": "lora", "learning_rate": 3e-2}]},
    )
    lape = {"share": 0.3, "activity_quantile": 0.5, "language_quantile": 0.5}
    config["neurons"] = {"models": models, "languages": ["en", "de"], "text": "translation:held"}
    config["neurons"] |= {"held_out": 4, "lape": lape}
    assert "## The translation study's models" in snakemake(tmp_path, config, "neurons")
    assert planned(tmp_path, config, "neurons") == {}
    results, trained = tmp_path / "results/mine/neurons", tmp_path / FOLDER
    assert (results / "figures/translation_models.png").exists()

    stems = json.loads((results / "figures/record.json").read_bytes())["settings"]["stems"]
    neurons = {model: read_neurons(results / "identified" / stem) for model, stem in stems.items()}
    overlaps = read_table(results / "overlap.tsv")
    assert [row["model"] for row in overlaps] == [models[1]] * 2 + [models[2]] * 2
    for row in overlaps:
        own, start = (
            set(np.flatnonzero(neurons[row[key]][row["neuron_language"]])) for key in ("model", "versus")
        )
        assert float(row["jaccard"]) == pytest.approx(len(own & start) / len(own | start))
        assert own != start

    # The adapter's number again, from plain PEFT with zeroed weights.
    sentences = read_sentences(results / "text/de", HELD_OUT)
    assert set(sentences) < {pair.second for pair in Corpus(trained / "split/test").pairs(("en", "de"))}
    base = transformers.AutoModelForCausalLM.from_pretrained(trained / "pretrained/en-de")
    model = peft.PeftModel.from_pretrained(base, trained / "models/en-de.lora").merge_and_unload().eval()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(tmp_path / "my model/tokenizer.json"))
    rows = [torch.tensor([tokenizer.encode(sentence)]) for sentence in sentences]
    with torch.no_grad():
        for layer, off in zip(model.gpt_neox.layers, neurons[models[2]]["en"], strict=True):
            layer.mlp.dense_4h_to_h.weight[:, torch.from_numpy(off)] = 0
        losses = [model(ids, labels=ids).loss.item() for ids in rows]
    expected = np.exp(np.average(losses, weights=[ids.shape[1] - 1 for ids in rows]))
    wanted = {"model": models[2], "language": "de", "neuron_language": "en", "switched_off": "specific"}
    found = [row for row in read_table(results / "ablation.tsv") if wanted.items() <= row.items()]
    assert [float(row["perplexity"]) for row in found] == pytest.approx([expected] * 2, rel=1e-4)
