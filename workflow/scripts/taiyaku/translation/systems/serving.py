"""The chat template and generation settings with which a server gives a tuned model's scored outputs."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

import tokenizers

from taiyaku.config.decoding import Decode
from taiyaku.models.files.kinds import settings_file
from taiyaku.models.files.tokenizer import Tokenizer, declared_settings
from taiyaku.models.prompts import split_template

# The model knows no conversation, so it is shown the last message alone.
_TEMPLATE = """\
{#- Send a source sentence, or a whole prompt. A system message such as "DIRECTION" chooses the direction. -#}
{%- set prompts = PROMPTS -%}
{%- set state = namespace(direction="DIRECTION", text="", is_whole=false) -%}
{%- for message in messages -%}
  {%- set text = message.content -%}
  {%- set text = text if text is string else text | map(attribute="text") | join -%}
  {%- if message.role == "user" -%}
    {%- set state.text = text -%}
  {%- elif message.role == "system" and text.strip() in prompts -%}
    {%- set state.direction = text.strip() -%}
  {%- elif message.role == "system" and "-" in text and " " not in text.strip() -%}
    {{- raise_exception("this model translates " ~ prompts | join(" and ") ~ " only") -}}
  {%- endif -%}
{%- endfor -%}
{%- for direction in prompts -%}
  {%- set before, after = prompts[direction] -%}
  {%- if state.text.endswith(after) and (state.text.startswith(before) or "\\n" in after) -%}
    {%- set state.is_whole = true -%}
  {%- endif -%}
{%- endfor -%}
{{- START -}}
{%- if state.is_whole -%}
  {{- state.text -}}
{%- else -%}
  {%- set before, after = prompts[state.direction] -%}
  {{- before ~ state.text.replace("\\n", " ") ~ after -}}
{%- endif -%}
"""


def _start(folder: Path, tokenizer: Tokenizer, prompt: str) -> str:
    """Return the text that gives the first tokens as they were in training. A server adds none itself."""
    if not tokenizer.start or not (folder / "tokenizer.json").exists():
        return str(declared_settings(folder).get("bos_token") or "") if tokenizer.start else ""
    backend = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    start = "".join(str(backend.id_to_token(token)) for token in tokenizer.start)
    # Some tokenizers mark the start of a word only at the start of their input, and not after a token.
    with_gap = backend.encode(f"{start} {prompt}", add_special_tokens=False).ids
    return f"{start} " if with_gap == tokenizer.encode([prompt])[0] else start


def write_chat_template(folder: Path, prompts: Mapping[str, str]) -> None:
    """Replace any that the base model had. The first direction serves a message that names none."""
    tokenizer = Tokenizer(folder)
    frames = {
        direction: split_template(tokenizer.without_bos(prompt))[0].split("{source}")
        for direction, prompt in prompts.items()
    }
    first = next(iter(frames))
    values = {
        "DIRECTION": first,
        "PROMPTS": json.dumps(frames, ensure_ascii=False),
        "START": json.dumps(_start(folder, tokenizer, "a".join(frames[first])), ensure_ascii=False),
    }
    for path in folder.glob("chat_template.*"):
        path.unlink()
    template = re.sub("|".join(values), lambda found: values[found[0]], _TEMPLATE)
    (folder / "chat_template.jinja").write_text(template, encoding="utf-8")
    settings = settings_file(folder, "tokenizer_config.json")
    # A base model's way of marking its reasoning or its tools no longer holds.
    settings = {
        key: each
        for key, each in settings.items()
        if key not in ("chat_template", "response_template", "response_schema")
    }
    # In training, a sentence that spells out </s> was only text. But a start token in the template must
    # count.
    settings |= {"split_special_tokens": not tokenizer.start, "clean_up_tokenization_spaces": False}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")


def write_generation_config(folder: Path, decode: Decode) -> None:
    """Replace the base model's own sampling and penalties, which the scored outputs never had."""
    tokenizer = Tokenizer(folder)
    settings = {
        "eos_token_id": [tokenizer.eos, *sorted(tokenizer.stops - {tokenizer.eos})],
        "pad_token_id": tokenizer.eos,
        "max_new_tokens": decode.max_new_tokens,
        "num_beams": decode.beams,
        "do_sample": bool(decode.temperature),
    }
    sampling = {"temperature": decode.temperature, "top_p": decode.top_p, "top_k": decode.top_k or 0}
    text = json.dumps(settings | (sampling if decode.temperature else {}), indent=2)
    (folder / "generation_config.json").write_text(text + "\n")
