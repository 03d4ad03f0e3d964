import re

import pytest

from workflows import ROOT

INDEX = ROOT / "docs/index.md"
MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [
    ROOT / name for name in ("README.md", "CHANGELOG.md", "CONTRIBUTING.md", "results/README.md")
] + MANUAL


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Return the file and the anchor of each link that stays in the repository."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for target, anchor in links(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors(target), f"{target}#{anchor}"


def test_the_readme_leads_to_the_index_and_that_to_every_page():
    assert (INDEX, "") in links(ROOT / "README.md")
    assert set(MANUAL) - {target for target, _ in links(INDEX)} == {INDEX}


def test_the_pages_that_configs_and_benchmarks_point_to_exist():
    patterns = ("config.yaml", "configs/*.yaml", "profiles/*/config.yaml", "benchmarks/*.py")
    text = "".join(path.read_text(encoding="utf-8") for pattern in patterns for path in ROOT.glob(pattern))
    assert [page for page in re.findall(r"docs/[\w/-]+\.md", text) if not (ROOT / page).exists()] == []
