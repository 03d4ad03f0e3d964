"""The Generator's back ends. The first that opens a model serves it."""

from pathlib import Path

from taiyaku.models.endpoints.served import Served
from taiyaku.models.files.loading import load_for_inference
from taiyaku.models.generation import causal, encoder_decoder
from taiyaku.models.generation.chat import prompt_encoder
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


def forget_models() -> None:
    """Models are kept by their folders' paths, so that a job loads each once. Generators keep their own."""
    for loader in (load_for_inference, prompt_encoder, encoder_decoder.load_shared):
        loader.cache_clear()
