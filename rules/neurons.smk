# From text in each language, and the instruction study's prompts, to the neurons that they switch on.


rule language_text:
    """Draw one language's sentences. The user's files count by the digests in the settings."""
    input:
        downloads=lambda wildcards: NEURONS.downloads[wildcards.language],
        pairs=lambda wildcards: NEURONS.pairs[wildcards.language],
    output:
        directory(NEURONS.folder + "/text/{language,[^/]+}"),
    log:
        RESULTS + "/logs/language_text/{language}.log",
    benchmark:
        RESULTS + "/benchmarks/language_text/{language}.tsv"
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=lambda wildcards: NEURONS.language_text(wildcards.language),
        code=code("language_text"),
    shell:
        command("language_text", "--pairs {input.pairs:q}")


rule count_neurons:
    """Count how often each of one model's neurons is active. The store keeps each language apart."""
    input:
        model=lambda wildcards: NEURONS.models[wildcards.model],
        base=lambda wildcards: NEURONS.bases[wildcards.model],
        texts=NEURONS.texts(),
    output:
        directory(NEURONS.folder + "/counts/{model,[^/]+}"),
    log:
        RESULTS + "/logs/count_neurons/{model}.log",
    benchmark:
        RESULTS + "/benchmarks/count_neurons/{model}.tsv"
    threads: MODEL_THREADS
    resources:
        **MODEL_RESOURCES,
        mem_mb=8000,
    params:
        settings=lambda _: NEURONS.count(),
        code=code("count_neurons"),
    shell:
        command("count_neurons", "--model {input.model:q} --each-text {input.texts:q}")


rule identify_neurons:
    """Select each language's neurons by LAPE. New thresholds reuse the counts."""
    input:
        NEURONS.folder + "/counts/{model}",
    output:
        directory(NEURONS.folder + "/identified/{model,[^/]+}"),
    log:
        RESULTS + "/logs/identify_neurons/{model}.log",
    benchmark:
        RESULTS + "/benchmarks/identify_neurons/{model}.tsv"
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=lambda _: NEURONS.identify(),
        code=code("identify_neurons"),
    shell:
        command("identify_neurons", "--counts {input:q}")


rule ablate_neurons:
    """Measure one model's loss on held-out text with neurons switched off. The store keeps each text apart."""
    input:
        model=lambda wildcards: NEURONS.models[wildcards.model],
        base=lambda wildcards: NEURONS.bases[wildcards.model],
        neurons=NEURONS.folder + "/identified/{model}",
        texts=NEURONS.texts(),
    output:
        directory(NEURONS.folder + "/losses/{model,[^/]+}"),
    log:
        RESULTS + "/logs/ablate_neurons/{model}.log",
    benchmark:
        RESULTS + "/benchmarks/ablate_neurons/{model}.tsv"
    threads: MODEL_THREADS
    resources:
        **MODEL_RESOURCES,
        mem_mb=8000,
    params:
        settings=lambda _: NEURONS.ablate(),
        code=code("ablate_neurons"),
    shell:
        command(
            "ablate_neurons",
            "--model {input.model:q} --neurons {input.neurons:q} --each-text {input.texts:q}",
        )


rule dump_neurons:
    """Store one model's active neurons at the last prompt token. The store keeps each language apart."""
    input:
        model=lambda wildcards: NEURONS.models[wildcards.model],
        base=lambda wildcards: NEURONS.bases[wildcards.model],
        instances=NEURONS.dump_inputs("instances"),
        en=NEURONS.dump_inputs("en"),
        tgt=NEURONS.dump_inputs("tgt"),
    output:
        directory(NEURONS.folder + "/dumps/{model,[^/]+}"),
    log:
        RESULTS + "/logs/dump_neurons/{model}.log",
    benchmark:
        RESULTS + "/benchmarks/dump_neurons/{model}.tsv"
    threads: MODEL_THREADS
    resources:
        **MODEL_RESOURCES,
        mem_mb=8000,
    params:
        settings=lambda _: NEURONS.dump(),
        code=code("dump_neurons"),
    shell:
        command(
            "dump_neurons",
            "--model {input.model:q} --each-instances {input.instances:q} --each-en {input.en:q} --each-tgt {input.tgt:q}",
        )


rule analyse_neurons:
    """Tabulate each model's neurons, and test what instructions and switching them off change."""
    input:
        counts=expand(NEURONS.folder + "/counts/{model}", model=NEURONS.models),
        neurons=expand(NEURONS.folder + "/identified/{model}", model=NEURONS.models),
        dumps=NEURONS.dumps(),
        instances=NEURONS.instances(),
        losses=NEURONS.losses(),
    output:
        directory(NEURONS.folder + "/analysed"),
        tables=expand(
            NEURONS.folder + "/{table}.tsv",
            table=[
                "language_activation",
                "language_neurons",
                "held_out",
                "patterns",
                "comparisons",
                "ablation",
                "overlap",
            ],
        ),
    log:
        RESULTS + "/logs/analyse_neurons.log",
    benchmark:
        RESULTS + "/benchmarks/analyse_neurons.tsv"
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=lambda _: NEURONS.analyse(),
        code=code("analyse_neurons"),
    shell:
        command(
            "analyse_neurons",
            "--counts {input.counts:q} --neurons {input.neurons:q} --dumps {input.dumps:q} --instances {input.instances:q} --losses {input.losses:q} --publish {output.tables:q}",
        )


rule neuron_figures:
    """Draw the figures, and write the tables with what was not run."""
    input:
        NEURONS.folder + "/analysed",
    output:
        directory(NEURONS.folder + "/figures"),
        table=NEURONS.folder + "/table.md",
    log:
        RESULTS + "/logs/neuron_figures.log",
    benchmark:
        RESULTS + "/benchmarks/neuron_figures.tsv"
    threads: 1
    resources:
        mem_mb=1000,
    params:
        settings=lambda _: NEURONS.figures(),
        code=code("neuron_figures"),
    shell:
        command("neuron_figures", "--analysed {input:q} --publish {output.table:q}")
