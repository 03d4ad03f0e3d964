import json
import re

import pytest

from taiyaku.config.errors import UserError
from taiyaku.config.study import parse_study
from taiyaku.plan.model_checks import check_model
from tiny_study import changed

SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}
LLAMA = SIZES | {"model_type": "llama", "vocab_size": 320, "max_position_embeddings": 16}
WRONG = {"targets": ["q_proj", "v_porj"]}


def check(folder, model=LLAMA, **sections):
    (folder / "config.json").write_text(json.dumps(model))
    check_model(parse_study(changed(model=str(folder), **sections)).translation)


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"pretrain": {"block_size": 17}}, "pretrain.block_size: the model takes at most 16 tokens"),
        (
            {"pretrain": {"method": "qlora", "lora": WRONG}},
            "pretrain.lora.targets: no layer is called v_porj",
        ),
        ({"finetune": {"lora": WRONG}}, "finetune.lora.targets: no layer is called v_porj"),
        ({"finetune": {"tunings": [{"name": "qlora", "lora": WRONG}]}}, "finetune.tunings[0].lora.targets"),
    ],
)
def test_what_the_model_cannot_do_is_refused_from_its_config(tmp_path, sections, message):
    with pytest.raises(UserError, match="^" + re.escape(f"translation.{message}")):
        check(tmp_path, **sections)


def test_what_works_is_unused_or_cannot_be_told_is_let_through(tmp_path):
    check(tmp_path, finetune={"lora": {"targets": ["all", "lm_head", "mlp.up_proj", "layers.1.mlp.up_proj"]}})
    check(tmp_path, formats=["original"], pretrain={"block_size": 17})
    check(tmp_path, finetune={"lora": WRONG, "tunings": ["full"]})
    for model in ({"model_type": "new"}, {"model_type": "llama"}, []):
        check(tmp_path, model, finetune={"lora": WRONG})


@pytest.mark.parametrize(
    ("formats", "method", "tuning", "refused"),
    [
        (["en-de"], "qlora", "qlora", True),
        (["en-de"], "qlora", "lora", True),
        (["original"], "full", "qlora", True),
        (["original", "en-de"], "qlora", "lora", False),
        (["en-de"], "qlora", "full", False),
        (["en-de"], "lora", "qlora", False),
    ],
)
def test_offloading_is_refused_if_no_job_could_use_it(formats, method, tuning, refused):
    config = changed(formats=formats, pretrain={"method": method}, finetune={"tunings": [tuning]})
    config["resources"] = {"offload": True}
    if refused:
        with pytest.raises(UserError, match=r"^resources\.offload: 4-bit weights"):
            parse_study(config)
    else:
        assert parse_study(config).resources.offload
