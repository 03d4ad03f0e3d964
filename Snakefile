import sys
from pathlib import Path

from taiyaku.plan.commands import command, model_threads, one_of, untracked_flags
from taiyaku.plan.precision import trains_in_bfloat16
from taiyaku.plan.run import start_run
from taiyaku.engine.stages import code

# A given config replaces the demo's, whose settings would otherwise leak into a real run.
CONFIG_FILES = workflow.overwrite_configfiles or [Path(workflow.basedir) / "config.yaml"]
ASK_HUB = workflow.is_main_process and not workflow.output_settings.dryrun
RUN = start_run(CONFIG_FILES, workflow.config_settings.config_args, ask_hub=ASK_HUB)
RESULTS = RUN.results
PYTHON = sys.executable
FLAGS = untracked_flags(RUN.study, trains_in_bfloat16(RUN))
# `workflow.cores` fails where none are given, as with --rulegraph or --summary.
CORES = workflow.resource_settings.cores or 1
MODEL_THREADS = model_threads(RUN.study, CORES)
MODEL_RESOURCES = {"devices": 1}
# A job that asks an endpoint only waits, so it takes no core from the others.
SERVED_THREADS = 0
SERVED_RESOURCES = {"devices": 0, "mem_mb": 2000}
TRAINING_THREADS = model_threads(RUN.study, CORES, RUN.study.resources.devices)
TRAINING_RESOURCES = {"devices": RUN.study.resources.devices, "nodes": 1}


rule all:
    """Every study in the config, and the report."""
    input:
        RUN.tables(),
        RUN.details(),
        RESULTS + "/findings/translation" if RUN.translation else [],
        RESULTS + "/findings/instructions" if RUN.instructions or RUN.neurons else [],
        RESULTS + "/report.html",


include: "rules/checks.smk"
include: "rules/fetch.smk"


if RUN.translation:
    TRANSLATION, GRID, SCORING = RUN.translation, RUN.translation.grid, RUN.scoring
    MIXTURE = RUN.mixture

    include: "rules/corpus.smk"
    include: "rules/training.smk"
    include: "rules/mixture.smk"
    include: "rules/evaluation.smk"
    include: "rules/cards.smk"

    rule translation:
        """The translation study alone."""
        input:
            RUN.tables("translation"),
            RUN.details(),


if RUN.instructions:
    INSTRUCTIONS = RUN.instructions

    include: "rules/instructions.smk"

    rule instructions:
        """The instruction study alone."""
        input:
            RUN.tables("instructions"),


if RUN.neurons:
    NEURONS = RUN.neurons

    include: "rules/neurons.smk"

    rule neurons:
        """The neuron analysis alone."""
        input:
            RUN.tables("neurons"),


include: "rules/report.smk"
