"""What the corpus filter read, dropped and caught, as Markdown."""

from taiyaku.config.job import Facts
from taiyaku.report.markdown import bullets, escape, paragraph


def filter_summary(facts: Facts) -> list[str]:
    """Return the blocks of the summary, from the facts that the filter recorded."""
    blocks = []
    if facts.get("synthetic"):
        blocks.append(
            paragraph(
                "**The corpus is synthetic.** A small phrase grammar wrote it, so the scores below show that"
                " the workflow runs, and say nothing about the quality of real translation."
            )
        )
    lines = [f"{escape(facts['label'])}: read {facts['read']:,} pairs and kept {facts['kept']:,}."]
    dropped = [
        f"{count:,} {escape(reason.replace('_', ' '))}" for reason, count in facts["dropped"].items() if count
    ]
    if dropped:
        lines.append(f"Dropped: {', '.join(dropped)}.")
    caught = [
        f"{count - facts['planted_kept'].get(kind, 0):,} of {count:,} {escape(kind)}"
        for kind, count in facts.get("planted", {}).items()
    ]
    if caught:
        lines.append(f"Planted pairs that the filter caught: {', '.join(caught)}.")
    lines += [f"Warning: {escape(warning)}" for warning in facts.get("warnings", [])]
    return [*blocks, bullets(lines)]
