"""Stage: continue a model's pre-training on packed tokens."""

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job, Stage, read_record
from taiyaku.config.training import Adapter, Training
from taiyaku.models.files.loading import context_length
from taiyaku.models.training.examples import read_blocks
from taiyaku.models.training.loop import train
from taiyaku.models.training.trainable import load_trainable, save_trained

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
    if settings.continues:
        facts["tokens_seen"] += read_record(start)["facts"]["tokens_seen"]
    return facts
