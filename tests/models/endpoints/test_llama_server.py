import math

import pytest

from real_servers import llama_server
from taiyaku.config.decoding import Decode
from taiyaku.config.endpoints import Endpoint
from taiyaku.models.endpoints.folder import write_endpoint
from taiyaku.models.files.fetch import locate_model
from taiyaku.models.generation.back_ends import open_generator
from taiyaku.models.generation.generator import Answering, Manner

REVIEWS = [f"Review: {text}\nIs it good or bad? Answer in one word." for text in ("I love it.", "It broke.")]


def test_a_real_server_gives_the_outputs_and_label_probabilities_of_the_same_model_here(tmp_path):
    model, _ = locate_model("HuggingFaceTB/SmolLM2-135M-Instruct")
    use, manner = Answering(True, whole_template=True), Manner(Decode(max_new_tokens=6, precision="float32"))
    with llama_server(model, tmp_path / "server.log") as address:
        served = open_generator(write_endpoint(Endpoint(endpoint=address, name="m"), tmp_path), use, manner)
        local = open_generator(model, use, manner)
        assert served.generate(REVIEWS) == local.generate(REVIEWS)
        assert served.generate(["word " * 9000])[0].too_long
        judged = served.score(REVIEWS, ["I", "It"], "whole")
    for theirs, ours in zip(judged, local.score(REVIEWS, ["I", "It"], "whole"), strict=True):
        assert not theirs.matched
        assert math.exp(theirs.scores[1]) == pytest.approx(math.exp(ours.scores[1]), abs=0.02)
