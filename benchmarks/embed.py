"""The cosines of sentence pairs beside `SentenceTransformer.encode`, both in float32 and with tokenising."""

import json
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import transformers
from sentence_transformers import SentenceTransformer

from benchmarks import flops
from benchmarks.harness import Comparison, Run, Setup, Timed, named_pairs, require_close, timed
from benchmarks.samples import save_tiny, spread
from taiyaku.config.errors import UserError
from taiyaku.data.catalogue.synthetic import synthetic_pairs
from taiyaku.data.corpus import Pair
from taiyaku.models.encoder import Encoder
from taiyaku.models.environment import python_of
from taiyaku.models.files.fetch import locate_model
from taiyaku.translation.corpus.embed import score_pairs

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PAIRS = 300
BEST_BATCH = 16
PEERS_PROJECT = Path(__file__).with_name("encoder_peers")


def ours(encoder: Encoder, pairs: Sequence[Pair]) -> np.ndarray:
    return score_pairs(encoder, iter(pairs), len(pairs), None, "")


def _one_call(model: SentenceTransformer, pairs: Sequence[Pair]) -> np.ndarray:
    vectors = model.encode([text for pair in pairs for text in pair[:2]], normalize_embeddings=True)
    return (vectors[0::2] * vectors[1::2]).sum(axis=1)


def _by_language(model: SentenceTransformer, pairs: Sequence[Pair]) -> np.ndarray:
    """It sorts by characters, which predict tokens only within a script, so this way it pads less."""
    first, second = (
        model.encode([pair[side] for pair in pairs], batch_size=BEST_BATCH, normalize_embeddings=True)
        for side in (0, 1)
    )
    return (first * second).sum(axis=1)


@contextmanager
def _back_end(name: str, folder: Path, pairs: Sequence[Pair], scratch: Path) -> Iterator[Run]:
    """It runs in an environment of its own, and times itself."""
    (texts := scratch / "pairs.json").write_text(json.dumps([pair[:2] for pair in pairs]))
    order = {"back_end": name, "model": str(folder), "scratch": str(scratch / name)}
    order |= {"threads": os.environ.get("OMP_NUM_THREADS", "1")}
    words = [str(python_of(PEERS_PROJECT)), str(PEERS_PROJECT / "encode.py"), json.dumps(order), str(texts)]
    options: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(words, env=os.environ | {"HF_HUB_OFFLINE": "1"}, **options) as process:

        def run() -> Timed:
            assert process.stdin and process.stdout
            print(file=process.stdin, flush=True)
            if not (answer := process.stdout.readline()):
                raise UserError(f"the {name} back end failed")
            return Timed(*json.loads(answer))

        run()
        yield run


def inputs(setup: Setup) -> tuple[Path, list[Pair]]:
    if not setup.tiny:
        return locate_model(MODEL)[0], spread(named_pairs("wmt22"), PAIRS)
    folder = setup.folder / "encoder"
    SentenceTransformer(str(save_tiny(setup.folder, "bert", transformers.AutoModel))).save(str(folder))
    return folder, synthetic_pairs("dev")[:8]


def comparisons(setup: Setup) -> Iterator[Comparison]:
    folder, pairs = inputs(setup)
    encoder, model = Encoder(folder, "auto"), SentenceTransformer(str(folder)).float()
    ours(encoder, pairs)
    _one_call(model, pairs[:4])
    texts = list({text for pair in pairs for text in pair[:2]})
    lengths = model.preprocess(texts)["attention_mask"].sum(dim=1).tolist()
    peers: dict[str, Run] = {
        "SentenceTransformer.encode, defaults, one call": partial(timed, partial(_one_call, model, pairs)),
        f"SentenceTransformer.encode, a call for each language, batches of {BEST_BATCH}": partial(
            timed, partial(_by_language, model, pairs)
        ),
    }
    with ExitStack() as running:
        for name in () if setup.tiny else ("ONNX", "OpenVINO"):
            side = running.enter_context(_back_end(name.lower(), folder, pairs, setup.folder))
            peers[f"SentenceTransformer.encode, {name} back end, a call for each language, best batch"] = side
        yield Comparison(
            work=f"multilingual MiniLM, {len(pairs)} pairs",
            ours=partial(timed, partial(ours, encoder, pairs)),
            peers=peers,
            check=partial(require_close, "cosines", tolerance=1e-4),
            flops=lambda _: flops.forward(transformers.AutoConfig.from_pretrained(folder), lengths),
        )
