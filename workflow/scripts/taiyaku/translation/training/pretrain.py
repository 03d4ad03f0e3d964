"""Stage: continue a model's pre-training on packed tokens."""

import json
from itertools import islice

import numpy as np

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job, Stage, read_record
from taiyaku.config.training import Adapter, Training
from taiyaku.models.files.loading import context_length
from taiyaku.models.training.examples import read_blocks
from taiyaku.models.training.loop import step_batches, train
from taiyaku.models.training.trainable import load_trainable, save_trained
from taiyaku.translation.training.mixture import BLOCK_SOURCES, MIXTURE

STAGE = Stage("pretrain", version=1, stored=True, trains=True, spreads=True)


class StageSettings(Settings):
    training: Training
    seed: int
    continues: bool = False
    """The model is another format's, whose tokens count as seen too, and whose adapter is trained further."""
    adapter: Adapter | None = None
    max_tokens: int | None = None


def run(settings: StageSettings, job: Job) -> Facts:
    start, packed = job.input("model"), job.input("packed")
    blocks = read_blocks(packed / "train")
    dev = read_blocks(packed / "dev") if (packed / "dev").exists() else None
    adapter, training = settings.adapter, settings.training
    model = load_trainable(
        start,
        adapter,
        training.precision,
        settings.seed,
        job.parallelism,
        section="pretrain",
        goes_on=settings.continues,
    )
    context = context_length(model)
    if context and len(blocks[0]) > context:
        raise UserError(f"translation.pretrain.block_size: the model takes at most {context} tokens")

    max_blocks = settings.max_tokens and settings.max_tokens // len(blocks[0])
    facts = train(model, blocks, dev, training, settings.seed, job, max_blocks)
    save_trained(model, start, adapter, {}, job.out)
    if (packed / "train" / MIXTURE).exists():
        sources = np.load(packed / "train" / BLOCK_SOURCES, mmap_mode="r")
        kept = islice(step_batches(len(blocks), training, settings.seed, 0), facts["kept_step"])
        trained = np.sum([sources[batch].sum(axis=0, dtype=np.int64) for batch in kept], axis=0)
        facts["mixture"] = json.loads((packed / "train" / MIXTURE).read_bytes()) | {
            "trained": trained.tolist()
        }
    if settings.continues:
        facts["tokens_seen"] += read_record(start)["facts"]["tokens_seen"]
    return facts
