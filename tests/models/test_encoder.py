import numpy as np
import pytest
import torch
import transformers

from taiyaku.config.errors import UserError
from taiyaku.config.filtering import Filter
from taiyaku.models.encoder import Encoder
from taiyaku.translation.corpus import embed
from tiny import LANGUAGES, new_job, store_pairs

TEXTS = ["a b c d e f g", "b", "c a", "d d d d d d d d d d", "e f"]


def save_bert(folder, **keys):
    """LEALLA's architecture."""
    torch.manual_seed(0)
    shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    model = transformers.BertModel(
        transformers.BertConfig(vocab_size=12, initializer_range=0.5, **shape), **keys
    )
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"abcdefg"]
    tokenizer = transformers.BertTokenizer(vocab={word: number for number, word in enumerate(words)})
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return lambda text: model.eval()(**tokenizer(text, return_tensors="pt"))


@pytest.mark.parametrize("pooling", ["pooler", "cls", "mean"])
def test_batched_vectors_return_to_their_own_texts(tmp_path, pooling):
    encode = save_bert(tmp_path)
    for text, vector in zip(TEXTS, Encoder(tmp_path, pooling).embed(TEXTS, 2), strict=True):
        result = encode(text)
        states = result.last_hidden_state[0]
        expected = {"pooler": result.pooler_output[0], "cls": states[0], "mean": states.mean(dim=0)}[pooling]
        assert vector == pytest.approx((expected / expected.norm()).tolist(), abs=1e-5)


def test_shards_together_score_each_pair_once_even_if_some_are_empty(tmp_path):
    save_bert(tmp_path / "encoder")
    pairs = list(zip(TEXTS, [*TEXTS[1:], TEXTS[-1]], strict=True))
    inputs = {"corpus": store_pairs(tmp_path / "corpus", pairs), "encoder": tmp_path / "encoder"}
    scores = []
    for shard in range(7):
        job = new_job(tmp_path / str(shard), inputs)
        embed.run(embed.StageSettings(languages=LANGUAGES, pooling="mean", shard=shard, shards=7), job)
        scores += np.load(job.out / "similarity.npy").tolist()
    encoder = Encoder(tmp_path / "encoder", "mean")
    assert scores == pytest.approx([float(np.dot(*encoder.embed(pair, 1))) for pair in pairs], abs=1e-5)


def test_lealla_takes_the_pooler_output_unless_told_otherwise():
    assert Filter().encoder_pooling() == "pooler"
    assert Filter(encoder="models/LEALLA-small/", min=0.4, max=0.95).encoder_pooling() == "pooler"
    assert Filter(pooling="mean").encoder_pooling() == "mean"
    assert Filter(encoder="sentence-transformers/LaBSE", min=0.4, max=0.95).encoder_pooling() == "auto"


def test_pooling_is_never_guessed_and_a_pooler_never_invented(tmp_path):
    save_bert(tmp_path, add_pooling_layer=False)
    with pytest.raises(UserError, match=r"set filter\.pooling"):
        Encoder(tmp_path, "auto")
    with pytest.raises(UserError, match=r"lacks 2 weights .* pooler"):
        Encoder(tmp_path, "pooler")
    assert Encoder(tmp_path, "mean").embed(TEXTS).shape == (5, 16)
