# Snakemake has no hook between building the DAG and deciding what to rerun, so this makes one.

import atexit
from functools import partial

import psutil
import snakemake.benchmark
import snakemake.dag

from taiyaku.engine.warm import worker_of
from taiyaku.plan.commands import request_in
from taiyaku.plan.ending import closing_words
from taiyaku.plan.run import outputs_behind
from taiyaku.plan.start import Listed, Start

snakemakes_decision = snakemake.dag.DAG.update_needrun
CLOSING_WORDS = []
AT_THE_END = []


async def decide(dag, *arguments, **keywords):
    """An `ancient` input only makes a job wait, if that runs anyway.

    Snakemake would not look at any job behind one that it makes anew, and so would leave stale results.
    """
    gates = [
        (maker, job)
        for job in dag.jobs
        for maker, files in dag._dependencies[job].items()
        if files and all(file.is_ancient for file in files)
    ]
    for maker, job in gates:
        del dag._dependencies[job][maker], dag.depending[maker][job]
    await snakemakes_decision(dag, *arguments, **keywords)
    if waiting := [(maker, job) for maker, job in gates if dag.needrun(job)]:
        for maker, job in waiting:
            dag._dependencies[job][maker] = dag.depending[maker][job] = set(maker.output)
        await snakemakes_decision(dag)


def say_at_exit(blocks):
    """By then the live view has made way."""
    atexit.register(print, "".join(f"\n{block}\n" for block in blocks), end="")


async def checked_decision(dag, *arguments, **keywords):
    snakemake.dag.DAG.update_needrun = snakemakes_decision
    dag.update_jobids()  # A command cannot be filled in without one.
    jobs = [job for level in dag.toposorted() for job in level if job.is_shell]
    listed = {job: Listed(job.rule.name, request_in(job.shellcmd)) for job in jobs}
    # Commands that only look, such as --dag, have no executor.
    executing = bool(workflow.executor_plugin) and not workflow.dryrun and not workflow.touch
    if executing and workflow.executor_plugin.name == "slurm":
        from taiyaku.plan.slurm_status import check_slurm_status

        slurm = workflow.executor_settings
        check_slurm_status(slurm.status_command, slurm.init_seconds_before_status_checks)
    remote = executing and workflow.non_local_exec
    start = Start(RUN, list(listed.values()), executing=executing, remote=remote)
    workflow.globals["START"] = start  # It holds the run's lock.
    dag.forcefiles.update(start.stale_outputs)
    await decide(dag, *arguments, **keywords)
    # Snakemake applies --until and --omit-from later, and would still count the jobs that they leave out.
    dag.set_until_jobs()
    dag.delete_omitfrom_jobs()
    dag.cleanup()
    dag._len = len(list(dag.needrun_jobs()))
    remaining = set(dag.jobs)
    jobs = [job for job in jobs if job in remaining]
    needed = [listed[job] for job in jobs if dag.needrun(job)]
    start.check(needed)
    start.tidy(needed, list(rules.all.input), lambda targets: outputs_behind(targets, workflow.rules))
    if executing:
        workflow.iocache.clear()  # It would still list the outputs that have just left the results.
        order = [rule.name for rule in workflow.rules]
        asked = sorted(
            (listed[job] for job in jobs), key=lambda job: (order.index(job.rule), job.request.out)
        )
        note_config = partial(start.note_config, needed, list(map(Path, CONFIG_FILES)))
        note_config(done=False)
        AT_THE_END.append(partial(note_config, done=True))
        start.announce(asked, needed)
        told = {"taiyaku_results": RESULTS, "keeps_going": workflow.execution_settings.keep_going}
        logger.info(f"Results go to {RESULTS}", extra=told)
        words = closing_words(Path(RESULTS), asked, needed, {job.rule.name for job in remaining})
        workflow.globals["CLOSING_WORDS"] = words
        if not len(dag):
            say_at_exit(words)


class WorkerTimer(snakemake.benchmark.BenchmarkTimer):
    """A job's time and memory are those of the warm process that it has handed its work to."""

    def _update_record(self):
        if (worker := worker_of(self.pid)) not in (self.pid, self.main.pid):
            self.main = psutil.Process(worker)
        super()._update_record()


if workflow.is_main_process:
    snakemake.benchmark.BenchmarkTimer = WorkerTimer
    snakemake.dag.DAG.update_needrun = checked_decision


onsuccess:
    for step in AT_THE_END:
        step()
    say_at_exit(CLOSING_WORDS)
