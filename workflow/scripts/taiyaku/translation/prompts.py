"""Turn a prompt template into the text before an answer, and an output back into an answer."""

from taiyaku.config.base import fill


def split_template(template: str) -> tuple[str, str]:
    """Return the prompt's template, and the spaces that start the answer.

    Tokenizers join a space to the word after it, so a prompt that ended in one would end in a token that
    never stands there in running text.
    """
    before = template.removesuffix("{target}")
    prompt = before.rstrip(" ")
    return prompt, before[len(prompt) :]


def render_prompt(template: str, source: str) -> str:
    return fill(split_template(template)[0], {"source": source})


def extract_answer(raw: str) -> str:
    """Return the first line that holds text."""
    return next((line.strip() for line in raw.replace("\r", "\n").split("\n") if line.strip()), "")


def one_line(text: str) -> str:
    """Join a segment's lines, as a prompt gives each side one line and an answer ends with its own."""
    return " ".join(filter(None, text.replace("\r", "\n").split("\n")))
