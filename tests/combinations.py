"""Pre-train and tune tiny models by each method, laid out as in a run's results."""

import peft
import torch
import transformers

from taiyaku.config.pretraining import PretrainLora
from taiyaku.config.stage import FORMAT_VERSION, RECORD
from taiyaku.config.training import Lora, adapter_settings
from taiyaku.engine.store.recipes import write_json
from taiyaku.models.files.folder import noted_base
from taiyaku.translation.training import finetune, pretrain
from tiny import new_job, save_model, store_blocks, store_pairs

METHODS = ("full", "lora", "qlora")
PAIRS = [("the cat", "猫"), ("a dog", "犬"), ("yes", "はい")]
PROMPTS = {"en-ja": "E: {source}\nJ: {target}"}
TOKENS = torch.arange(5, 29).view(2, 12)


class Study:
    def __init__(self, folder, architecture="gpt_neox", **overrides):
        self.folder = folder
        # Rows of 64, which is the size of a 4-bit block.
        sizes = {"n_embd": 64} if architecture == "gpt2" else {"hidden_size": 64, "intermediate_size": 128}
        self.base = save_model(folder / "models/base", architecture, **sizes, **overrides)
        store_blocks(folder / "packed/train", 8)
        for part in ("train", "dev"):
            store_pairs(folder / "pairs" / part, PAIRS)

    def _run(self, stage, name, start, method, lora, training, **settings):
        inputs = {"model": start, "packed": self.folder / "packed", "pairs": self.folder / "pairs"}
        job = new_job(self.folder / name, inputs)
        adapter = adapter_settings(method, lora, f"../../{start.relative_to(self.folder)}")
        training = {"epochs": 3, "batch_size": 4, "learning_rate": 1e-2, "precision": "float32"} | training
        facts = stage.run(stage.StageSettings(training=training, seed=0, adapter=adapter, **settings), job)
        write_json(job.out / RECORD, {"format_version": FORMAT_VERSION, "facts": facts})
        return job.out

    def pretrain(self, name, method, parent=None, **training):
        lora = PretrainLora(rank=4, alpha=12)
        return self._run(pretrain, name, parent or self.base, method, lora, training, continues=bool(parent))

    def finetune(self, name, method, start, targets=None, **training):
        lora = Lora(rank=2, alpha=4, targets=targets)
        return self._run(finetune, name, start, method, lora, training, prompts=PROMPTS, max_length=99)


def load_without_taiyaku(folder):
    """What docs/how-to/use-a-model.md tells users to write."""
    if not (noted := noted_base(folder)):
        return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    four_bits = transformers.BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4")
    options = {"quantization_config": four_bits} if noted.quantised else {}
    base = transformers.AutoModelForCausalLM.from_pretrained(
        folder / noted.path, dtype=torch.float32, **options
    )
    for layer in base.modules():
        if hasattr(layer, "support_avx512bf16_for_cpu"):
            layer.support_avx512bf16_for_cpu = False  # That kernel computes in 16 bits.
    return peft.PeftModel.from_pretrained(base, folder)


@torch.no_grad()
def logits(model):
    return model.eval()(TOKENS.to(model.device)).logits.float().cpu()
