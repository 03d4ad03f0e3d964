"""The Generator's back ends. The first that opens a model serves it."""

from pathlib import Path

from taiyaku.models.endpoints.served import Served
from taiyaku.models.generation import causal, encoder_decoder
from taiyaku.models.generation.generator import Generator, Manner, Use

BACK_ENDS: tuple[type[Generator], ...] = (
    Served,
    encoder_decoder.CTranslate2,
    encoder_decoder.EncoderDecoder,
    causal.Chat,
    causal.Completion,
)


def open_generator(model: Path, use: Use, manner: Manner) -> Generator:
    return next(back_end for back_end in BACK_ENDS if back_end.opens(model, use))(model, use, manner)
