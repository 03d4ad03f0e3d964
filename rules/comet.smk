# COMET. Its environment and its model are made ready where the network is.

from pathlib import Path

from taiyaku.plan.scoring_jobs import COMET_PROJECT
from taiyaku.translation.scoring.fetch_comet import pin_unrecorded

if workflow.is_main_process:
    pin_unrecorded(Path(TRANSLATION.folder, "comet_model"))


rule comet_environment:
    """Build COMET's locked environment in the cache."""
    output:
        directory(RESULTS + "/envs/comet"),
    log:
        RESULTS + "/logs/comet_environment.log",
    benchmark:
        RESULTS + "/benchmarks/comet_environment.tsv"
    priority: 1
    localrule: True
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=lambda _: SCORING.comet_environment(),
        code=code("environment"),
    shell:
        command("comet_environment", "--project {COMET_PROJECT:q}")


rule fetch_comet:
    """Take the COMET model, and its encoder's tokenizer, from the hub or from the user's folder."""
    output:
        directory(TRANSLATION.folder + "/comet_model"),
    log:
        RESULTS + "/logs/fetch_comet.log",
    benchmark:
        RESULTS + "/benchmarks/fetch_comet.tsv"
    localrule: True
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=lambda _: SCORING.fetch_comet(),
        code=code("fetch_comet"),
    shell:
        command("fetch_comet")


rule comet:
    """Score each of a system's segments. The store keeps each set and direction apart."""
    input:
        outputs=TRANSLATION.folder + "/outputs/{run}",
        model=rules.fetch_comet.output,
        environment=rules.comet_environment.output,
    output:
        directory(TRANSLATION.folder + "/comet/{run,[^/]+}"),
    log:
        RESULTS + "/logs/comet/{run}.log",
    benchmark:
        RESULTS + "/benchmarks/comet/{run}.tsv"
    priority: 1
    threads: MODEL_THREADS
    resources:
        **MODEL_RESOURCES,
        mem_mb=8000,
    params:
        settings=lambda wildcards: SCORING.comet(wildcards.run),
        parts=lambda wildcards: SCORING.output_parts(wildcards.run),
        code=code("comet"),
    shell:
        command(
            "comet",
            "--model {input.model:q} --environment {input.environment:q} --each-translations {params.parts:q}",
        )
