"""End a Slurm run whose executor would ask a database that is not there, and wait for ever without a word."""

import subprocess
import sys

from snakemake_executor_plugin_slurm.job_status_query import get_min_job_age

_ANSWER_SECONDS = 60
# The executor trusts squeue only where a finished job stays listed for this many of its intervals.
_INTERVALS_LISTED = 3


def _accounting_is_disabled() -> bool:
    words = ["sacct", "--allocations", "--starttime", "now"]
    try:
        asked = subprocess.run(words, capture_output=True, text=True, timeout=_ANSWER_SECONDS)
    except (FileNotFoundError, subprocess.TimeoutExpired):
        return False  # The executor takes squeue where there is no sacct, and asks a slow database again.
    return "accounting storage is disabled" in asked.stderr


def check_slurm_status(command: str | None, interval_seconds: int) -> None:
    """Take the executor's `status_command` and `init_seconds_before_status_checks`."""
    if not _accounting_is_disabled():
        return
    longest_interval = (get_min_job_age() or 0) // _INTERVALS_LISTED
    if not longest_interval:
        sys.exit(
            "Error: this Slurm has no accounting database, and `scontrol show config` gives no MinJobAge of"
            f" {_INTERVALS_LISTED} seconds or more, so Snakemake could not learn when a job ends"
        )
    needed = ["`slurm-status-command: squeue`"] if command == "sacct" else []
    if interval_seconds > longest_interval:
        needed.append(f"`slurm-init-seconds-before-status-checks: {longest_interval}`")
    if needed:
        sys.exit(f"Error: this Slurm has no accounting database; set {' and '.join(needed)} in the profile")
