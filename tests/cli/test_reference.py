import re

import pytest

from taiyaku.cli.reference import PAGES
from workflows import ROOT


@pytest.mark.parametrize("page", PAGES)
def test_a_generated_page_is_current_and_explains_every_entry(page):
    text = PAGES[page]()
    assert (ROOT / page).read_text(encoding="utf-8") == text, "regenerate it; see its first lines"
    assert re.findall(r"^- .*: $", text, re.MULTILINE) == []
