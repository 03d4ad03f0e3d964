# From tuned models to the table.


rule translate:
    """Translate the dev set and every test set with one system. The store keeps each set and direction apart."""
    input:
        unpack(GRID.inputs("outputs/")),
    output:
        directory(TRANSLATION.folder + r"/outputs/{run,(?!untuned\.)[^./]+\.[^/]+}"),
    log:
        RESULTS + "/logs/translate/{run}.log",
    benchmark:
        RESULTS + "/benchmarks/translate/{run}.tsv"
    priority: 1  # so that a system's scores can be read while others train
    threads: MODEL_THREADS
    resources:
        **MODEL_RESOURCES,
        mem_mb=8000,
    params:
        settings=GRID.settings("outputs/"),
        code=code("translate"),
    shell:
        command("translate", "--model {input.model:q} --each-set {input.sets:q}")


rule translate_untuned:
    """Translate the same sets by prompting the starting model, after some examples or none."""
    input:
        unpack(GRID.inputs("outputs/")),
    output:
        directory(TRANSLATION.folder + r"/outputs/{run,untuned\.[^/]+}"),
    log:
        RESULTS + "/logs/translate_untuned/{run}.log",
    benchmark:
        RESULTS + "/benchmarks/translate_untuned/{run}.tsv"
    threads: MODEL_THREADS
    resources:
        **MODEL_RESOURCES,
        mem_mb=8000,
    params:
        settings=GRID.settings("outputs/"),
        code=code("translate"),
    shell:
        command(
            "translate_untuned", "--model {input.model:q} --pairs {input.pairs:q} --each-set {input.sets:q}"
        )


include: "outside.smk"


if SCORING.comet_model:

    include: "comet.smk"


rule measure:
    """Reduce each of a system's segments to the statistics that its scores are made of."""
    input:
        outputs=TRANSLATION.folder + "/outputs/{run}",
        comet=lambda wildcards: SCORING.comet_scores(wildcards.run),
    output:
        directory(TRANSLATION.folder + "/measured/{run,[^/]+}"),
    log:
        RESULTS + "/logs/measure/{run}.log",
    benchmark:
        RESULTS + "/benchmarks/measure/{run}.tsv"
    priority: 1
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=lambda _: SCORING.measure(),
        code=code("measure"),
    shell:
        command("measure", "--translations {input.outputs:q} --comet {input.comet:q}")


rule find_seen:
    """Find the segments that training gave away, in the test sets that it was not kept apart from."""
    input:
        sets=TRANSLATION.unguarded_tests(),
        corpus=TRANSLATION.filtered,
        sft=TRANSLATION.sft,
        dev=TRANSLATION.dev_folders,
    output:
        directory(TRANSLATION.folder + "/seen"),
    log:
        RESULTS + "/logs/find_seen.log",
    benchmark:
        RESULTS + "/benchmarks/find_seen.tsv"
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=lambda _: SCORING.find_seen(),
        code=code("find_seen"),
    shell:
        command(
            "find_seen",
            "--sets {input.sets:q} --corpus {input.corpus:q} --sft {input.sft:q} --dev {input.dev:q}",
        )


rule compare:
    """Score all systems, and test their differences."""
    input:
        measured=SCORING.measured,
        seen=SCORING.seen(),
        trained=list(SCORING.trainings),
    output:
        directory(TRANSLATION.folder + "/compared"),
        tables=expand(TRANSLATION.folder + "/{name}.tsv", name=["scores", "comparisons", "seeds", "systems"]),
    log:
        RESULTS + "/logs/compare.log",
    benchmark:
        RESULTS + "/benchmarks/compare.tsv"
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=lambda _: SCORING.compare(),
        code=code("compare"),
    shell:
        command(
            "compare",
            "--measured {input.measured:q} --seen {input.seen:q} --trained {input.trained:q}"
            " --publish {output.tables:q}",
        )


rule translation_table:
    """Write the paper's table, with what the filter dropped."""
    input:
        scores=TRANSLATION.folder + "/scores.tsv",
        comparisons=TRANSLATION.folder + "/comparisons.tsv",
        corpus=TRANSLATION.filtered,
        pretrained=SCORING.pretrained,
        warnings=[
            *SCORING.warning_folders(),
            TRANSLATION.folder + "/compared",
            *([TRANSLATION.folder + "/mixed"] if MIXTURE.tables else []),
        ],
    output:
        directory(TRANSLATION.folder + "/tabulated"),
        table=TRANSLATION.folder + "/table.md",
    log:
        RESULTS + "/logs/translation_table.log",
    benchmark:
        RESULTS + "/benchmarks/translation_table.tsv"
    threads: 1
    resources:
        mem_mb=500,
    params:
        settings=lambda _: SCORING.table(),
        code=code("translation_table"),
    shell:
        command(
            "translation_table",
            "--scores {input.scores:q} --comparisons {input.comparisons:q} --corpus {input.corpus:q}"
            " --pretrained {input.pretrained:q} --warnings {input.warnings:q} --publish {output.table:q}",
        )
