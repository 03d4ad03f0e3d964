import pytest
import yaml

from taiyaku.config.instructions import Instructions
from taiyaku.config.scoring import Statistics
from taiyaku.plan.commands import Fetches
from taiyaku.plan.instruction_jobs import InstructionJobs

TICKETS = r"""
kind: classify
data: {ko: data/tickets.csv}
labels:
  billing: {en: billing, ko: 결제}
  delivery: {en: delivery, ko: 배송}
  quality: {en: quality, ko: 품질}
prompts:
  en: ["Classify the message as one of {labels}.\nMessage: {text}\nClass:"]
  ko: ["메시지를 {labels} 중 하나로 분류하세요.\n메시지: {text}\n분류:"]
"""
ROWS = 'text,label\n두 번 결제됐어요,billing\n"택배가, 안 와요",delivery\n금방 고장났어요,quality\n'


@pytest.fixture
def topic(tmp_path, monkeypatch):
    """A user's own task, with its file in the working directory."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/tickets.csv").write_text(ROWS, encoding="utf-8")
    return yaml.safe_load(TICKETS)


@pytest.fixture
def jobs():
    def make(**section):
        return InstructionJobs(Instructions.model_validate(section), Statistics(), "out", Fetches("out"))

    return make
