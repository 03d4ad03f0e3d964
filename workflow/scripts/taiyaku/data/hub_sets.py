"""Stage: copy one split of a data set on the Hugging Face hub, at a revision that later runs keep to."""

from pathlib import Path

import pyarrow.parquet as pq

from taiyaku.config.datasets import HubSet
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job, Stage, pin_of
from taiyaku.data.destinations import Destination

STAGE = Stage("fetch_dataset", version=1, fetches=True)

ROWS = "rows.parquet"
_ROWS_AT_ONCE = 10_000

StageSettings = HubSet


def fetch_rows(wanted: HubSet, folder: Path) -> Facts:
    """Streaming spares the other splits, which may be thousands of times as large."""
    import datasets
    from huggingface_hub import dataset_info

    datasets.disable_progress_bars()
    count, writer = 0, None
    try:
        revision = dataset_info(wanted.id, revision=wanted.revision).sha
        rows = datasets.load_dataset(
            wanted.id, wanted.config, split=wanted.split, revision=revision, streaming=True
        )
        for table in rows.decode(False).with_format("arrow").iter(_ROWS_AT_ONCE):
            writer = writer or pq.ParquetWriter(folder / ROWS, table.schema, compression="zstd")
            writer.write_table(table.cast(writer.schema))
            count += len(table)
    # The library passes on the errors of the hub, of the network and of each file format, in as many classes.
    except Exception as error:
        raise UserError(f"the hub did not give {wanted}: {' '.join(str(error).split())[:400]}") from None
    finally:
        if writer:
            writer.close()
    if not count:
        raise UserError(f"{wanted} has no rows")
    return {"revision": revision, "rows": count}


def run(settings: HubSet, job: Job) -> Facts:
    # A newer revision could change all that follows.
    pin = pin_of(job.out)
    if pin.exists():
        settings = settings.model_copy(update={"revision": pin.read_text().strip()})
    facts = fetch_rows(settings, job.out)
    if not pin.exists():
        Destination(pin, option="").write_text(f"{facts['revision']}\n")
    return facts
