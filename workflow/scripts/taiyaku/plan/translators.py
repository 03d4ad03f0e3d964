"""What the files of a model from elsewhere show of its use as a translator, before any job."""

from taiyaku.config.base import language_pair
from taiyaku.config.decoding import Decode
from taiyaku.config.endpoints import Endpoint
from taiyaku.config.errors import UserError
from taiyaku.data.digests import NOTES
from taiyaku.models.files.kinds import Kind, kind_of, settings_file
from taiyaku.models.generation.target_language import check_direction
from taiyaku.plan.commands import Fetches

_SERVED_KEYS = {"max_new_tokens", "temperature", "top_p", "seed"}


def translator_kind(fetches: Fetches, model: str | Endpoint) -> Kind | None:
    """Return None for a hub model of which nothing is at hand."""
    return "endpoint" if isinstance(model, Endpoint) else kind_of(fetches.at_hand(model, needed=True))


def wrong_model(
    fetches: Fetches, model: str | Endpoint, direction: str, prefix: str | None, *, prompted: bool = False
) -> str | None:
    """Say why a model cannot serve a direction, if its settings show that. A `prompted` one may try any."""
    folder = None if isinstance(model, Endpoint) else fetches.at_hand(model, needed=True)
    if (tuned := settings_file(folder, NOTES).get("prompts")) and direction not in tuned and not prompted:
        return f"{model} was tuned for {' and '.join(tuned)}, not for {direction}"
    tasks = settings_file(folder, "config.json").get("task_specific_params") or {}
    try:
        check_direction(
            settings_file(folder, "tokenizer_config.json"), tasks, *language_pair(direction), prefix
        )
    except UserError as error:
        return (
            f"{model} cannot serve {direction}: {error}. If it does, give it a `prefix`, which may be empty"
        )
    return None


def served_decoding(decode: Decode, key: str | None = None) -> dict[str, object]:
    """Return what the protocol can carry. Under a `key` of the endpoint's own, anything else is an error."""
    for name in ("beams", "top_k") if key else ():
        if getattr(decode, name) != getattr(Decode(), name):
            raise UserError(
                f"{key}.{name}: the OpenAI protocol has no such field; see the endpoint's `options`"
            )
    return decode.model_dump(include=_SERVED_KEYS)
