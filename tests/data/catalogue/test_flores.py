import hashlib

import pytest

from archives import tar_of
from taiyaku.config.datasets import DataSet
from taiyaku.config.errors import UserError
from taiyaku.data.catalogue.flores import ARCHIVE, CODES, flores_code
from taiyaku.data.languages.identification import is_identifiable
from taiyaku.data.reading import read_source
from taiyaku.data.sources import resolve

USUAL = """
de:deu_Latn uk:ukr_Cyrl pt_BR:por_Latn zh:zho_Hans zh_TW:zho_Hant zh_Hant:zho_Hant cmn_Hans:zho_Hans
ko:kor_Hang ja:jpn_Jpan deu:deu_Latn ar:arb_Arab ar_Latn:arb_Latn fa:pes_Arab prs:prs_Arab ms:zsm_Latn
no:nob_Latn nn:nno_Latn sr:srp_Cyrl sw:swh_Latn tl:tgl_Latn fil:tgl_Latn he:heb_Hebr sq:als_Latn tw:twi_Latn
es_419:spa_Latn yue:yue_Hant ks_Deva:kas_Deva"""


@pytest.mark.parametrize(("language", "code"), [each.split(":") for each in USUAL.split()])
def test_usual_codes_find_their_text(language, code):
    assert flores_code(language) == code


def test_every_full_code_is_a_language_and_finds_itself():
    assert len(set(CODES)) == 204
    assert list(map(flores_code, CODES)) == CODES
    assert sum(map(is_identifiable, CODES)) > 100


@pytest.mark.parametrize(
    ("languages", "message"),
    [
        (("en", "tlh"), "has no tlh$"),
        (("en", "qaa"), "has no qaa$"),
        (("en", "sr_Latn"), "has no sr_Latn, only srp_Cyrl"),
        (("pt_BR", "pt_PT"), "has one text, por_Latn, for both"),
    ],
)
def test_what_flores_lacks_is_refused_at_the_start(languages, message):
    with pytest.raises(UserError, match=f"^key: FLORES-200 {message}"):
        resolve(DataSet(name="flores200"), languages, "key")


@pytest.mark.parametrize(
    ("name", "part", "size"), [("flores200", "devtest", 1012), ("flores200/dev", "dev", 997)]
)
def test_a_pair_is_read_from_the_publishers_layout(tmp_path, monkeypatch, name, part, size):
    members = {
        f"./flores200_dataset/{folder}/{code}.{folder}": "".join(
            f"{code} {folder} {n}\n" for n in range(lines)
        )
        for folder, lines in (("dev", 997), ("devtest", 1012))
        for code in ("deu_Latn", "rus_Cyrl", "ukr_Cyrl")
    }
    (tmp_path / "flores200").mkdir()
    (tmp_path / ARCHIVE).write_bytes(archive := tar_of(members))
    monkeypatch.setenv("TAIYAKU_DATA", str(tmp_path))
    data = DataSet(name=name, checksums={ARCHIVE: hashlib.sha256(archive).hexdigest()})
    source = resolve(data, ("uk", "de"), "")
    pairs = [pair[:2] for pair in read_source(source, ("uk", "de"), complete=True, warn=print)]
    assert pairs == [(f"ukr_Cyrl {part} {n}", f"deu_Latn {part} {n}") for n in range(size)]
    assert (source.licence, source.parts[0].size) == ("CC BY-SA 4.0", size)
