from taiyaku.cli.reference import reference
from workflows import ROOT


def test_the_reference_is_current_and_explains_every_key():
    assert (ROOT / "docs/configuration.md").read_text() == reference(), "regenerate it; see its first lines"
    assert [line for line in reference().splitlines() if line.endswith("|  |")] == []
