"""Small files in the layouts of the paper's data sets. Nothing here is taken from the catalogue."""

import hashlib
import json
from itertools import islice
from xml.sax.saxutils import escape

from archives import tar_of, zip_of

EN, JA = 0, 1


def _lines(pairs, template):
    return "".join(template.format(en=en, ja=ja, n=n) + "\n" for n, (en, ja) in enumerate(pairs, start=1))


def _documents(pairs):
    return {f"doc{start}": pairs[start : start + 2] for start in range(0, len(pairs), 2)}


def _sgml(pairs, side):
    lines = ['<srcset setid="test" srclang="any">']
    for name, document in _documents(pairs).items():
        lines += [
            f'<doc sysid="ref" docid="{name}" genre="news" origlang="en">',
            "<title>R & D</title>",
            "<p>",
        ]
        lines += [f'<seg id="{n}"> {pair[side]} </seg>' for n, pair in enumerate(document, start=1)]
        lines += ["</p>", "</doc>"]
    return "\n".join([*lines, "</srcset>\n"])


def _wmt_xml(pairs, source):
    def block(tag, side, texts, attribute=""):
        segments = "".join(f'<seg id="{n}">{escape(text)}</seg>\n' for n, text in enumerate(texts, start=1))
        return f'<{tag} lang="{("en", "ja")[side]}" {attribute}><p>\n{segments}</p></{tag}>\n'

    def document(name, rows, attribute=""):
        return (
            f'<doc id="{name}" origlang="en" {attribute}>\n'
            + block("src", source, [*(row[source] for row in rows), "A segment without a reference"])
            + block("ref", 1 - source, ["Reference B"] * len(rows), 'translator="B"')
            + block("ref", 1 - source, [row[1 - source] for row in rows], 'translator="A"')
            + block("hyp", 1 - source, ["An output"] * len(rows), 'system="Online-A"')
            + "</doc>\n"
        )

    body = document("suite", [("A test suite", "試験")], 'testsuite="challenge"')
    body += "".join(document(name, rows) for name, rows in _documents(pairs).items())
    return f"<?xml version='1.0' encoding='utf-8'?>\n<dataset><collection>\n{body}</collection></dataset>\n"


def _wmt_sgml(stem, pairs, source):
    codes = ("en", "ja") if source == EN else ("ja", "en")
    stem = f"{stem}-{''.join(codes)}"
    return {
        f"{stem}-src.{codes[0]}.sgm": _sgml(pairs, source),
        f"{stem}-ref.{codes[1]}.sgm": _sgml(pairs, 1 - source),
    }


def _aligned(stem, pairs):
    return {f"{stem}.en": _lines(pairs, "{en}"), f"{stem}.ja": _lines(pairs, "{ja}")}


class StandIns:
    """`files` has each file's bytes, and `sets` each set's (English, Japanese, direction) rows."""

    def __init__(self, pairs, size=4, corpus=8):
        pairs = iter(pairs)
        self.sets = {}

        def take(name, direction=None, count=size):
            taken = list(islice(pairs, count))
            self.sets.setdefault(name, []).extend((*pair, direction) for pair in taken)
            return taken

        dev20, robust = take("sacrebleu/wmt20/dev"), "robustness20-3-sets/robustness20"
        ted, wmt22 = take("ted/tst2015"), "wmt22-news-systems-1.1/xml/wmttest2022"
        crawl = _lines(take("jparacrawl", count=corpus), "a.example\tb.example\t0.{n}\t{en}\t{ja}")
        files = {
            "jparacrawl/en-ja.tar.gz": tar_of(
                {"en-ja/LICENSE": "terms", "en-ja/en-ja.bicleaner05.txt": crawl}
            ),
            "wmt20/dev.tgz": tar_of(
                _wmt_sgml("dev/newsdev2020", dev20, EN) | _wmt_sgml("dev/newsdev2020", dev20, JA)
            ),
            "wmt20/test.tgz": tar_of(
                _wmt_sgml("sgm/newstest2020", take("sacrebleu/wmt20", "en-ja"), EN)
                | _wmt_sgml("sgm/newstest2020", take("sacrebleu/wmt20", "ja-en"), JA)
            ),
            "wmt21/test.tgz": tar_of(
                {
                    "test/newstest2021.en-ja.xml": _wmt_xml(take("sacrebleu/wmt21", "en-ja"), EN),
                    "test/newstest2021.ja-en.xml": _wmt_xml(take("sacrebleu/wmt21", "ja-en"), JA),
                }
            ),
            "wmt22/v1.1.tar.gz": tar_of(
                {
                    f"{wmt22}.en-ja.all.xml": _wmt_xml(take("sacrebleu/wmt22", "en-ja"), EN),
                    f"{wmt22}.ja-en.all.xml": _wmt_xml(take("sacrebleu/wmt22", "ja-en"), JA),
                }
            ),
            "mtnt2019/MTNT2019.tar.gz": tar_of(
                {
                    "MTNT2019/en-ja.final.tsv": _lines(
                        take("sacrebleu/mtnt2019/en-ja"), "{n}\t7\t{en}\t{ja}"
                    ),
                    "MTNT2019/ja-en.final.tsv": _lines(take("sacrebleu/mtnt2019/ja-en"), "{n}\t7\t{ja}\t{en}")
                    + "1033\t718\t\t\n",
                }
            ),
            "wmt20/robustness20-3-sets.zip": zip_of(
                _aligned(f"{robust}-set1-enja", take("sacrebleu/wmt20/robust/set1"))
                | _aligned(f"{robust}-set2-enja", take("sacrebleu/wmt20/robust/set2/en-ja"))
                | _aligned(f"{robust}-set2-jaen", take("sacrebleu/wmt20/robust/set2/ja-en"))
            ),
            "kftt/kftt-data-1.0.tar.gz": tar_of(
                _aligned("kftt-data-1.0/data/tok/kyoto-train", [("to ken ised", "分割 済み")])
                | _aligned("kftt-data-1.0/data/orig/kyoto-train", take("kftt/train", count=2 * size))
            ),
            "jesc/split.tar.gz": tar_of(
                {"split/dev": "dev\t開発\n", "split/test": _lines(take("jesc"), "{en}\t{ja}")}
            ),
            "ted/en-ja.tgz": tar_of(
                {
                    "en-ja/IWSLT17.TED.tst2015.en-ja.en.xml": _sgml(ted, EN),
                    "en-ja/IWSLT17.TED.tst2015.en-ja.ja.xml": _sgml(ted, JA),
                }
            ),
            "aspec/test.txt": _lines(take("aspec"), "A-00A0000000 ||| {n} ||| {ja} ||| {en}"),
            "bsd/test.json": json.dumps(
                [
                    {"id": name, "conversation": [{"en_sentence": en, "ja_sentence": ja} for en, ja in turns]}
                    for name, turns in _documents(take("bsd")).items()
                ]
            ),
            **_aligned("iwslt21/dev", take("iwslt21/dev")),
            **_aligned("kftt/kyoto-test", take("kftt")),
        }
        for name, suffix in (("flores200/dev", "dev"), ("flores200", "devtest")):
            rows = take(name)
            files[f"flores200/eng.{suffix}"] = _lines(rows, "{en}")
            files[f"flores200/jpn.{suffix}"] = _lines(rows, "{ja}")
        self.files = {
            name: each if isinstance(each, bytes) else each.encode() for name, each in files.items()
        }
        self.sets["sacrebleu/mtnt2019/ja-en"].append(("", "", None))
        self.sets["sacrebleu/wmt20+wmt21"] = [
            row for name in ("wmt20/dev", "wmt20", "wmt21") for row in self.sets[f"sacrebleu/{name}"]
        ]

    def keys(self, name, published, url):
        """Return the config keys that swap a set's `published` files for those served at `url`."""
        return {
            "name": name,
            "urls": {file.name: f"{url}/{file.name}" for file in published},
            "checksums": {file.name: hashlib.sha256(self.files[file.name]).hexdigest() for file in published},
            "size": len(self.sets[name]),
        }
