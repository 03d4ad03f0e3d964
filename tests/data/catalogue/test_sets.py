from taiyaku.data.catalogue.flores import ARCHIVE
from taiyaku.data.catalogue.sets import FOLDER, catalogue
from taiyaku.data.formats.readers import READERS

PARTS = [part for entry in catalogue().pairs.values() for part in entry.parts]


def test_the_sets_name_exactly_the_listed_files():
    named = {ARCHIVE} | {file for part in PARTS for file in part.files}
    named |= {entry.file for entry in catalogue().instances.values() if not entry.shipped}
    named |= {file for entry in catalogue().texts.values() for file in entry.files.values()}
    assert named == set(catalogue().files)
    assert all(bool(file.url) != bool(file.manual) for file in catalogue().files.values())
    assert all((FOLDER / each.shipped).is_file() for each in catalogue().instances.values() if each.shipped)


def test_every_layout_has_a_reader():
    assert {part.layout for part in PARTS if not part.generated} <= {*READERS, "table", "aligned"}
