"""What int8 gains in bulk work, beside float32 and CTranslate2's int8. `agreement` says what it costs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import sacrebleu

from benchmarks import decode, decoders, embed
from benchmarks.harness import Comparison, Setup, named_pairs, timed
from benchmarks.samples import spread
from taiyaku.config.decoding import Decode
from taiyaku.models.encoder import Encoder
from taiyaku.models.files.fetch import locate_model
from taiyaku.models.generation.generator import Manner, Translation
from taiyaku.models.generation.translator import Asking, open_translator

TRANSLATOR = "google-t5/t5-small"
SENTENCES = 250
FLOAT32 = "Taiyaku float32"


def _decoding(setup: Setup) -> Comparison:
    folder, exact = decode.llama_work(setup)
    peers = {FLOAT32: lambda _: decoders.ours(exact)}
    peers |= decoders.ctranslate2_peer(folder, setup.folder / "llama.ct2", exact, "int8")
    return replace(decoders.against(decode.llama_work(setup, "int8")[1], peers, least_equal=0), flops=None)


def _translating() -> Comparison:
    folder, pairs = locate_model(TRANSLATOR)[0], spread(named_pairs("multi30k/test", ("en", "de")), SENTENCES)
    sources, references = [pair.first for pair in pairs], [pair.second for pair in pairs]
    rounded, exact = (
        open_translator(folder, "en-de", Manner(Decode(precision=each)), Asking())
        for each in ("int8", "float32")
    )

    def check(*sides: Sequence[Translation]) -> str:
        texts = [[translation.hypothesis for translation in side] for side in sides]
        bleu = [sacrebleu.corpus_bleu(side, [references]).score for side in texts]
        equal = sum(one == other for one, other in zip(*texts, strict=True))
        return f"{equal} of {len(sources)} outputs equal, BLEU {bleu[0]:.1f} against {bleu[1]:.1f}"

    check(rounded(sources), exact(sources))
    work = f"t5-small, greedy, {len(sources)} captions"
    return Comparison(
        work,
        partial(timed, partial(rounded, sources)),
        {FLOAT32: partial(timed, partial(exact, sources))},
        check,
    )


def _embedding(setup: Setup) -> Comparison:
    folder, pairs = embed.inputs(setup)
    sides = {
        name: partial(timed, partial(embed.ours, Encoder(folder, "auto", name), pairs))
        for name in ("int8", "float32", "bfloat16")
    }

    def check(ours: np.ndarray, theirs: np.ndarray) -> str:
        gaps, moved = (
            np.abs(ours - theirs),
            ((ours >= np.median(theirs)) != (theirs >= np.median(theirs))).sum(),
        )
        return f"cosines differ by {gaps.mean():.4f}, at most {gaps.max():.4f}; {moved} cross the median"

    for side in sides.values():
        side()
    peers = {f"Taiyaku {name}": side for name, side in sides.items() if name != "int8"}
    return Comparison(f"multilingual MiniLM, {len(pairs)} pairs", sides["int8"], peers, check)


def comparisons(setup: Setup) -> Iterator[Comparison]:
    yield _decoding(setup)
    if not setup.tiny:
        yield _translating()
    yield _embedding(setup)
