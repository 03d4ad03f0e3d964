"""Read the blocks that a section of the report is made of."""

from planted import finished_run, write_findings
from taiyaku.report.blocks import Note, Paragraph, Table


def blocks(module, results, config):
    write_findings(results, config)
    return [block for section in module.sections(finished_run(results, config)) for block in section.walk()]


def tables(found):
    named = {block.name: block for block in found if isinstance(block, Table)}
    assert len(named) == sum(isinstance(block, Table) for block in found)
    return named


def texts(table):
    return [[cell.text for cell in row] for row in table.cells()]


def prose(found):
    return " ".join(
        getattr(each, "lead", "") + " " + each.text for each in found if isinstance(each, Note | Paragraph)
    )
