"""Open a report in headless Chromium, and check that it stands alone and holds only its own markup."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
ELEMENTS = """html head meta link title style body header nav main section footer h1 h2 h3 h4 h5 p ol ul li a
strong figure figcaption details summary div img table thead tbody tr th td span bdi sup
noscript script label select option input button dl dt dd mark"""
ATTRIBUTES = """lang charset name content http-equiv rel href id class aria-label aria-labelledby role
tabindex scope rowspan alt style src open aria-busy autocomplete data-packed value type dir min disabled"""
PHONE = {"width": 360, "height": 740}

_SURVEY = """() => {
    document.querySelectorAll("details").forEach(each => each.open = true);
    const all = [...document.querySelectorAll("*")];
    return {
        elements: all.map(each => each.localName),
        attributes: all.flatMap(each => each.getAttributeNames()),
        ids: all.map(each => each.id).filter(Boolean),
        links: [...document.links].map(each => each.getAttribute("href")),
        images: [...document.images].map(each => [each.naturalWidth > 0, each.alt !== ""]),
        width: document.documentElement.scrollWidth,
        text: document.body.innerText,
    };
}"""


@contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()


def check_report(path):
    """Check the page at a phone's width, with everything unfolded, and return the text that it shows."""
    address, problems = path.resolve().as_uri(), []
    with chromium() as browser:
        page = browser.new_context(viewport=PHONE, offline=True).new_page()
        # What the page's security policy blocks is reported on the console.
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda sent: sent.url.startswith((address, "data:")) or problems.append(sent.url))
        page.goto(address)
        page.locator("[aria-busy=true]").first.wait_for(state="detached")
        found = page.evaluate(_SURVEY)
    assert problems == [], problems
    strange = set(found["elements"]) - set(ELEMENTS.split()) | set(found["attributes"]) - set(
        ATTRIBUTES.split()
    )
    assert not strange, f"markup that the report does not write: {strange}"
    assert found["elements"].count("script") == 1
    assert len(set(found["ids"])) == len(found["ids"]), "two elements share an id"
    assert set(found["links"]) <= {f"#{name}" for name in found["ids"]}, found["links"]
    assert all(map(all, found["images"])), "an image is broken, or has no alt text"
    assert found["width"] <= PHONE["width"], "the page is wider than a phone"
    return found["text"]
