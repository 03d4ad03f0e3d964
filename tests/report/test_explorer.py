"""A real browser drives the page of `taiyaku score --report`."""

import base64
import gzip
import json

import pytest
import sacrebleu

from browser import PHONE, check_report, chromium
from sentences import ENGLISH, GERMAN, OUTPUT, as_lines
from taiyaku.report import explorer
from workflows import taiyaku

HOSTILE = '</script><img src=x onerror="alert(1)"> &amp; \u202e'
ARABIC = "Taiyaku يفتح المخبز في الساعة السادسة صباحا"
SOURCES = [f"{each} ({letter})" for letter in "abc" for each in ENGLISH]
REFERENCES = [f"{each} ({letter})" for letter in "abc" for each in GERMAN]
OLD = [f"{each} ({letter})" for letter in "abc" for each in OUTPUT]
NEW = [*REFERENCES[:15], "", ARABIC, HOSTILE]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explorer")
    for name, lines in {"source.en": SOURCES, "gold.de": REFERENCES, "old.de": OLD, "<new>.de": NEW}.items():
        (folder / name).write_text(as_lines(lines), encoding="utf-8")
    words = ["--pair", "en-de", "--source", "source.en", "--reference", "gold.de", "old.de", "<new>.de"]
    result = taiyaku("score", *words, "--report", "page.html", folder=folder)
    assert result.returncode == 0, result.stderr
    assert "not a report" in taiyaku("score", *words, "--report", __file__, folder=folder).stderr
    return folder / "page.html"


@pytest.fixture(scope="module")
def browser(report):
    assert "<new> has the highest" in check_report(report)
    with chromium() as opened:
        yield opened


@pytest.fixture
def page(browser, report):
    page = browser.new_context(viewport=PHONE, offline=True).new_page()
    page.goto(report.as_uri())
    page.locator("[aria-busy=false]").wait_for()
    return page


def headings(page):
    return page.locator(".found li > p").all_inner_texts()


def test_segments_are_sorted_by_the_difference_that_sacrebleu_gives(page):
    def chrf(texts, place):
        return sacrebleu.sentence_chrf(texts[place], [REFERENCES[place]]).score

    leads = {place + 1: chrf(NEW, place) - chrf(OLD, place) for place in range(18)}
    shown = headings(page)
    page.get_by_role("button", name="Next").click()
    shown += headings(page)
    found = {int(each.split()[1]): float(each.split()[-1].replace("−", "-")) for each in shown}
    assert found == pytest.approx(leads, abs=0.07)
    assert list(found.values()) == sorted(found.values(), reverse=True)
    assert page.get_by_role("button", name="Next").is_disabled()
    page.get_by_label("Order").select_option(label="B furthest ahead")
    assert headings(page)[0].startswith(f"Segment {min(leads, key=leads.get)} ")


def test_the_keyboard_alone_changes_the_systems_and_searches(page):
    page.get_by_label("Test set").focus()
    for key in ("Tab", "ArrowUp", "Tab", "Tab", "Tab", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("BÄCKEREI")
    assert page.get_by_role("status").inner_text() == "1 to 3 of 3. A is ahead on 0, and B on 0."
    assert page.locator("mark").count() == 0


def test_faults_and_lengths_filter(page):
    page.get_by_label("Fault").select_option("empty")
    assert [each.split()[1] for each in headings(page)] == ["16"]
    page.get_by_label("Fault").select_option("")
    page.get_by_label("Most characters").fill(str(shortest := min(map(len, SOURCES))))
    assert len(headings(page)) == sum(len(each) == shortest for each in SOURCES)
    page.get_by_label("Fewest characters").fill("999")
    assert page.get_by_role("status").inner_text() == "None matches."


def test_differing_words_are_marked_and_those_of_the_reference_stand_out(page):
    page.get_by_label("Search").fill("in the morning. (a)")
    new, old = page.locator(".found dd").all()[2:]
    assert new.locator("mark.expected").all_inner_texts() == ["öffnet", "Uhr", "morgens"]
    assert old.locator("mark:not(.expected)").all_inner_texts() == ["macht", "auf"]


def test_text_stays_text_in_its_own_direction_and_within_a_phone(page):
    page.get_by_label("Search").fill("onerror")
    assert page.locator(".found dd").nth(2).inner_text() == HOSTILE.replace("\u202e", "[U+202E]")
    assert page.locator(".found img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.get_by_label("Search").fill("المخبز")
    assert [each.get_attribute("dir") for each in page.locator(".found dd").all()] == [
        "ltr",
        "ltr",
        "rtl",
        "ltr",
    ]


def test_a_large_study_is_sampled_evenly_and_says_so():
    places, note = explorer.sample(["x" * 120] * 10_000, systems=50, sets=2)
    assert len(places) * 120 * 52 * 2 <= explorer.MOST_CHARACTERS
    assert f"random sample of {len(places):,} of the set's 10,000" in note
    assert 4000 < sum(places) / len(places) < 6000
    assert explorer.sample(["x" * 120] * 10_000, systems=2, sets=1) == (list(range(10_000)), "")


def test_a_very_long_text_is_cut_and_still_filters_by_its_whole_length():
    item = explorer.Item("1", [explorer.Text("source", "en", "a" * 5000)])
    [found] = json.loads(gzip.decompress(base64.b64decode(explorer.ItemSet("t", "m", [item]).packed())))[
        "items"
    ]
    assert (found["length"], found["texts"][0]["text"]) == (5000, "a" * explorer.LONGEST_TEXT + " […]")
