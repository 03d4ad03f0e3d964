"""Stage: tokenise the corpus once for all formats, if the tokenizer is certain to give the same ids so."""

import gc

from taiyaku.config.base import Settings
from taiyaku.config.stage import Facts, Job
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.translation.joining import joins_at_spaces
from taiyaku.translation.sentence_tokens import SENTENCES, write_sentences

VERSION = 1


class StageSettings(Settings):
    languages: tuple[str, str]


def run(settings: StageSettings, job: Job) -> Facts:
    tokenizer = Tokenizer(job.input("model"))
    shared = joins_at_spaces(job.input("model"))
    if shared:
        # Lists of ids hold no cycle, and looking for one in them takes a fifth of the time.
        gc.disable()
        try:
            write_sentences(job.input("corpus"), settings.languages, tokenizer, job.out / SENTENCES)
        finally:
            gc.enable()
    return {"shared_by_formats": shared}
