import pytest

from taiyaku.data.languages.scripts import wording_key

APOSTROPHES = "\u2019\u2018\u02bc\u02bb\u02b9\u2032\u00b4`\uff07\uff40\ua78c\u1fbf"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        *(("I don't know.", f"I don{mark}t know") for mark in APOSTROPHES),
        ("м'яч", "М\u02bcЯЧ!"),
        ('He said, "Go - now..."', "he said «go\u2014now…»"),
        ("¿Qué tal?", "Que\u0301 tal"),
        ("はい、そうです。", "「はい そうです\uff5e」"),
        ("ｶﾞｲﾄﾞ･ﾌﾞｯｸ", "ガイドブック"),
        ("वह घर गया।", "वह घर गया |"),
        ("كيف حالك؟", "\u200fكيـــف حالك"),
        ("می\u200cروم", "می روم"),
        ("ไป\u200bไหน", "ไปไหน?"),
        ("ሰላም ነው።", "ሰላም፡ነው"),
        ("It costs 1.5 euros", "It costs 1,5 euros."),
        ("1,000,000 people", "1000000 people"),
        ("On May 5, 2020", "On May 5 2020"),
        ("COVID-19", "Covid 19"),
        ("50\uff05", "50 %"),
        ("…", ". . ."),
    ],
)
def test_typography_makes_no_other_sentence(one, other):
    assert wording_key(one) == wording_key(other) != ""


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("काम", "कम"),
        ("கல்", "கல"),
        ("ไม่", "ไม้"),
        ("เด็กๆ", "เด็ก"),
        ("ビール", "ビル"),
        ("人々", "人"),
        ("sí", "si"),
        ("1.5 km", "15 km"),
        ("१.५", "१५"),
        ("at 1:30", "at 130"),
        ("up 5%", "up 5"),
        ("$5", "€5"),
        ("?", "!"),
        ("...", ""),
    ],
)
def test_what_is_read_tells_sentences_apart(one, other):
    assert wording_key(one) != wording_key(other)
