"""The cosines of sentence pairs beside `SentenceTransformer.encode`, both in float32 and with tokenising."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import transformers
from sentence_transformers import SentenceTransformer

from benchmarks.harness import Comparison, Setup, named_pairs, require_close, timed
from benchmarks.samples import save_tiny, spread
from taiyaku.data.catalogue.synthetic import synthetic_pairs
from taiyaku.data.corpus import Pair
from taiyaku.models.encoder import Encoder
from taiyaku.models.files.fetch import locate_model
from taiyaku.translation.corpus.embed import score_pairs

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PAIRS = 300
BEST_BATCH = 16


def _ours(encoder: Encoder, pairs: Sequence[Pair]) -> np.ndarray:
    return score_pairs(encoder, iter(pairs), len(pairs), None, "embed")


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


def comparisons(setup: Setup) -> Iterator[Comparison]:
    if setup.tiny:
        folder, pairs = setup.folder / "encoder", synthetic_pairs("dev")[:8]
        SentenceTransformer(str(save_tiny(setup.folder, "bert", transformers.AutoModel))).save(str(folder))
    else:
        folder, pairs = locate_model(MODEL)[0], spread(named_pairs("wmt22"), PAIRS)
    encoder, model = Encoder(folder, "auto"), SentenceTransformer(str(folder)).float()
    _ours(encoder, pairs[:4])
    _one_call(model, pairs[:4])
    yield Comparison(
        work=f"{len(pairs)} pairs",
        ours=partial(timed, partial(_ours, encoder, pairs)),
        peers={
            "SentenceTransformer.encode, defaults, one call": partial(
                timed, partial(_one_call, model, pairs)
            ),
            f"SentenceTransformer.encode, a call for each language, batches of {BEST_BATCH}": partial(
                timed, partial(_by_language, model, pairs)
            ),
        },
        check=partial(require_close, "cosines", tolerance=1e-4),
    )
