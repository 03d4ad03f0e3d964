"""Stage: tokenise the corpus once for all formats, if the tokenizer is certain to give the same ids so."""

from taiyaku.config.base import Settings
from taiyaku.config.job import Facts, Job
from taiyaku.models.tokenizer import Tokenizer
from taiyaku.translation.joining import joins_at_spaces
from taiyaku.translation.sentence_tokens import SENTENCES, write_sentences


class StageSettings(Settings):
    languages: tuple[str, str]


def run(settings: StageSettings, job: Job) -> Facts:
    tokenizer = Tokenizer(job.input("model"))
    shared = joins_at_spaces(job.input("model"))
    if shared:
        write_sentences(job.input("corpus"), settings.languages, tokenizer, job.out / SENTENCES)
    return {"shared_by_formats": shared}
