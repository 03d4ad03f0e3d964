"""Snakemake finds a logger by its package's name.

It imports every installed logger, whatever the workflow, so this imports Taiyaku only once it is chosen.
"""

from logging import LogRecord
from typing import Any

from snakemake_interface_logger_plugins.base import LogHandlerBase


class LogHandler(LogHandlerBase):
    writes_to_file = needs_rulegraph = has_formatter = False
    has_filter = True

    def __post_init__(self) -> None:
        from taiyaku.cli.follower import Follower

        self._follower = Follower(shown=self.writes_to_stream)

    @property
    def writes_to_stream(self) -> bool:
        """Whoever asks Snakemake for more, or for less, gets its own output."""
        asked: Any = self.common_settings
        return not (asked.verbose or asked.dryrun or asked.quiet or asked.printshellcmds or asked.debug_dag)

    def emit(self, record: LogRecord) -> None:
        try:
            self._follower.take(record)
        except Exception:
            # An exception would end the thread that passes on all further records.
            self.handleError(record)

    def close(self) -> None:
        self._follower.close()
        super().close()
