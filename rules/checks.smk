# Snakemake has no hook between building the DAG and deciding what to rerun, so this makes one.

import snakemake.dag

from taiyaku.pipeline.start import Listed, Start

snakemakes_decision = snakemake.dag.DAG.update_needrun


def listed(jobs):
    return [Listed(job.rule.name, job.shellcmd) for job in jobs if job.shellcmd]


async def checked_decision(dag, *arguments, **keywords):
    snakemake.dag.DAG.update_needrun = snakemakes_decision
    jobs = [job for level in dag.toposorted() for job in level]
    # Commands that only look, such as --dag, have no executor.
    start = Start(RUN, listed(jobs), executing=bool(workflow.executor_plugin) and not workflow.dryrun)
    workflow.globals["START"] = start  # It holds the run's lock.
    dag.forcefiles.update(start.stale_outputs)
    await snakemakes_decision(dag, *arguments, **keywords)
    start.check(listed(filter(dag.needrun, jobs)))


if workflow.is_main_process:
    snakemake.dag.DAG.update_needrun = checked_decision
