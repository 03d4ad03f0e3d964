import json

import numpy as np
import pytest
import torch

from sentences import ENGLISH, GERMAN
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.stats.tables import read_table
from taiyaku.translation.scoring import forgetting, held_out_loss
from tiny import new_job, random_model, save_tokenizer, store_rows


@pytest.mark.parametrize("bos", [False, True])
def test_the_loss_is_that_of_transformers_on_each_text_alone(tmp_path, bos):
    model = random_model()
    model.save_pretrained(tmp_path / "model")
    tokenizer = Tokenizer(save_tokenizer(tmp_path / "model", bos=bos))
    rows = [(ENGLISH[0], None), ("Hi.", GERMAN[1]), (" ".join(ENGLISH), GERMAN[2])]
    job = new_job(
        tmp_path, {"model": tmp_path / "model", "set": store_rows(tmp_path / "set", ("en", "de"), rows)}
    )
    held_out_loss.run(held_out_loss.StageSettings(block_size=64, precision="float32"), job)
    found = json.loads((job.out / forgetting.LOSSES).read_text())
    assert len(found["de"]["losses"]) == 2
    for (text, _), (loss, tokens) in zip(rows, found["en"]["losses"], strict=True):
        ids = torch.tensor([([0] * (not bos) + tokenizer.encode([text])[0] + [0])[:64]])
        assert tokens == ids.shape[1] - 1
        assert loss / tokens == pytest.approx(model(ids, labels=ids).loss.item(), rel=1e-5)


def test_each_model_is_tested_against_its_start_and_its_sibling(tmp_path):
    tokens, noise = np.arange(10, 60), np.random.default_rng(0).normal(0, 0.01, (5, 50))
    folders = []
    for number, loss in enumerate([3, 4, 4.02, 3.5, 3.53]):
        folders.append(tmp_path / str(number))
        (folders[-1] / "web").mkdir(parents=True)
        losses = np.stack([(loss + noise[number]) * tokens, tokens], axis=1).tolist()
        (folders[-1] / "web" / forgetting.LOSSES).write_text(
            json.dumps({"en": {"losses": losses, "documents": [None] * 50}})
        )
    models = [
        {"name": "original", "runs": [0]},
        {"name": "mix", "runs": [1, 2], "start": "original", "lineage": "mix"},
        {"name": "mix+replay", "runs": [3, 4], "start": "original", "lineage": "mix", "sibling": "mix"},
    ]
    forgetting.run(forgetting.StageSettings(models=models), job := new_job(tmp_path, {"losses": folders}))
    rows = read_table(job.out / "losses.tsv")
    assert [(row["model"], row["versus"]) for row in rows] == [
        ("mix", "original"),
        ("mix+replay", "original"),
        ("mix+replay", "mix"),
    ]
    assert [float(row["delta"]) for row in rows] == pytest.approx([1.01, 0.515, -0.495], abs=0.01)
    assert all(float(row["p_adjusted"]) < 0.05 for row in rows)
