"""The program that runs in COMET's own environment, and so imports nothing of Taiyaku's.

Its argument is a model's folder. It writes a line of JSON once the model is loaded, and then a line of scores
for each line of samples that it reads.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

HPARAMS = "hparams.yaml"
CHECKPOINT = "checkpoints/model.ckpt"
ENCODER = "encoder"


def _check_weights(model: Any, checkpoint: dict[str, Any]) -> None:
    """COMET would leave a missing weight at random, and score without a word."""
    needed, given = model.state_dict().keys(), checkpoint["state_dict"].keys()
    if missing := needed - given:
        raise ValueError(f"the checkpoint lacks {len(missing)} weights, such as {min(missing)}")
    # Older versions of transformers saved this constant among the weights.
    if unused := [name for name in given - needed if not name.endswith(".position_ids")]:
        raise ValueError(f"the checkpoint has {len(unused)} weights too many, such as {min(unused)}")


def _load(folder: Path) -> Any:
    """Load as comet.load_from_checkpoint does, which has no way to be given the encoder's folder."""
    import yaml
    from comet.models import str2model

    hparams = yaml.safe_load((folder / HPARAMS).read_bytes())
    checked: Any = type(
        "Checked", (str2model[hparams["class_identifier"]],), {"on_load_checkpoint": _check_weights}
    )
    # The name marks models that were trained with a softmax by accident.
    patched = hparams.get("layer_transformation") == "sparsemax_patch"
    return checked.load_from_checkpoint(
        folder / CHECKPOINT,
        map_location="cpu",
        weights_only=True,
        strict=False,
        pretrained_model=str(folder / ENCODER),
        load_pretrained_weights=False,
        local_files_only=True,
        **({"layer_transformation": "softmax"} if patched else {}),
    )


def main() -> None:
    # Whatever the libraries print must stay out of the replies.
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    try:
        import comet
        import torch

        model = _load(Path(sys.argv[1]))
        print(json.dumps({"version": comet.__version__}), file=replies)
        for line in sys.stdin:
            gpus = int(torch.cuda.is_available())
            prediction = model.predict(**json.loads(line), gpus=gpus, num_workers=0, progress_bar=False)
            print(json.dumps({"scores": prediction.scores}), file=replies)
    except Exception as error:
        print(json.dumps({"error": type(error).__name__, "message": str(error)}), file=replies)


if __name__ == "__main__":
    main()
