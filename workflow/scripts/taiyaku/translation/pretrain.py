"""Stage: continue a model's pre-training on packed tokens."""

import torch

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.job import Facts, Job, read_record
from taiyaku.config.training import Training
from taiyaku.models import processes
from taiyaku.models.examples import read_blocks
from taiyaku.models.loading import context_length, load_model
from taiyaku.models.sharding import gather_weights, place
from taiyaku.models.tokenizer import copy_tokenizer
from taiyaku.models.training import train


class StageSettings(Settings):
    training: Training
    seed: int
    continues: bool = False
    """The model is another format's, whose tokens count as seen too."""


def run(settings: StageSettings, job: Job) -> Facts:
    start, packed = job.input("model"), job.input("packed")
    blocks = read_blocks(packed / "train")
    dev = read_blocks(packed / "dev") if (packed / "dev").exists() else None
    # In turn, so that the host never holds more than one copy of a model that is bound for GPUs.
    with processes.in_turn():
        model = load_model(start, torch.float32, "cpu")
        place(model, job.parallelism.shard, settings.training.precision)
    context = context_length(model)
    if context and len(blocks[0]) > context:
        raise UserError(f"translation.pretrain.block_size: the model takes at most {context} tokens")

    facts = train(model, blocks, dev, settings.training, settings.seed, job)
    weights = gather_weights(model)
    if processes.is_first():
        model.save_pretrained(job.out, state_dict=weights)
        copy_tokenizer(start, job.out)
    if settings.continues:
        facts["tokens_seen"] += read_record(start)["facts"]["tokens_seen"]
    return facts
