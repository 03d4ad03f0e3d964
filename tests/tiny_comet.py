"""A COMET model with random weights, made by COMET's own classes in COMET's own environment.

    comet = {"model": str(save_comet(folder))}  # the value of translation.comet

The environment is built in TAIYAKU_CACHE, so the tests of one run share it.
"""

import json
import subprocess
import sys
from pathlib import Path


def in_comet(*arguments, stdin=""):
    from taiyaku.models.environment import python_of
    from taiyaku.plan.commands import ROOT

    words = [python_of(ROOT / "envs/comet"), "-I", __file__, *arguments]
    result = subprocess.run(words, input=stdin, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


def save_comet(folder, samples=()):
    """Fill the folder. COMET's own loader scores any `samples`, one at a time, into expected.json."""
    from taiyaku.data.catalogue.synthetic import synthetic_pairs

    text = [side for pair in synthetic_pairs("dev") for side in pair[:2]]
    in_comet(folder.absolute(), stdin=json.dumps({"text": text, "samples": samples}))
    return folder


def _save_encoder(folder, text):
    import sentencepiece
    import transformers

    folder.mkdir(parents=True)
    pieces = folder / "sentencepiece.bpe.model"
    with pieces.open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(text), model_writer=file, vocab_size=500, hard_vocab_limit=False
        )
    tokenizer = transformers.XLMRobertaTokenizerFast(vocab_file=str(pieces))
    tokenizer.save_pretrained(folder)
    shape = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 24}
    transformers.XLMRobertaConfig(
        vocab_size=len(tokenizer), max_position_embeddings=66, initializer_range=0.3, **shape
    ).save_pretrained(folder)


def _make(folder, text, samples):
    import comet
    import pytorch_lightning
    import torch
    import yaml

    _save_encoder(folder / "encoder", text)
    torch.manual_seed(0)
    # The settings are those of wmt22-comet-da, but for the sizes.
    model = comet.models.RegressionMetric(
        pretrained_model=str(folder / "encoder"),
        load_pretrained_weights=False,
        layer_transformation="sparsemax",
        layer_norm=False,
        hidden_sizes=[16, 8],
    )
    for number, weight in enumerate(model.layerwise_attention.scalar_parameters):
        weight.data.fill_(number / 2)
    model.estimator.ff[-1].bias.data.fill_(0.6)
    trainer = pytorch_lightning.Trainer(accelerator="cpu", logger=False)
    trainer.strategy.connect(model)
    trainer.save_checkpoint(folder / "checkpoints/model.ckpt")
    (folder / "hparams.yaml").write_text(
        yaml.safe_dump(dict(model.hparams) | {"pretrained_model": "encoder"})
    )
    if samples:
        loaded = comet.load_from_checkpoint(folder / "checkpoints/model.ckpt")
        scores = loaded.predict(samples, batch_size=1, gpus=0, length_batching=False).scores
        (folder / "expected.json").write_text(json.dumps(scores))


if __name__ == "__main__":
    _make(Path(sys.argv[1]), **json.load(sys.stdin))
