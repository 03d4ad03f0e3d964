# From parallel text to the pairs that models may train on.
# In a sweep, a wildcard ends in the job's variant, such as +filter.min-0.5 (see plan/grid.py).


rule import_pairs:
    """Read a data set. The user's files count by the digests in the settings, not by their times."""
    input:
        unpack(GRID.inputs("data/")),
    output:
        directory(TRANSLATION.folder + "/data/{data,[^/]+}"),
    log:
        RESULTS + "/logs/import_pairs/{data}.log",
    benchmark:
        RESULTS + "/benchmarks/import_pairs/{data}.tsv"
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=GRID.settings("data/"),
        code=code("import_pairs"),
    shell:
        command("import_pairs", "--hub {input.hub:q} --translated {input.translated:q}")


rule synthesise:
    """Translate one shard of monolingual text. A job that was stopped goes on where it was."""
    input:
        unpack(GRID.inputs("synthetic/")),
    output:
        directory(TRANSLATION.folder + "/synthetic/{shard,[^/]+}"),
    log:
        RESULTS + "/logs/synthesise/{shard}.log",
    benchmark:
        RESULTS + "/benchmarks/synthesise/{shard}.tsv"
    threads: MODEL_THREADS
    resources:
        **MODEL_RESOURCES,
        mem_mb=8000,
    params:
        settings=GRID.settings("synthetic/"),
        code=code("synthesise"),
    shell:
        command("synthesise", "--text {input.text:q} --model {input.model:q}")


rule synthesise_served:
    """The same for an endpoint."""
    input:
        unpack(GRID.inputs("synthetic/")),
    output:
        directory(TRANSLATION.folder + "/synthetic/{shard}"),
    log:
        RESULTS + "/logs/synthesise_served/{shard}.log",
    benchmark:
        RESULTS + "/benchmarks/synthesise_served/{shard}.tsv"
    wildcard_constraints:
        shard=one_of(Path(folder).name for folder in GRID.folders("synthesise_served")),
    localrule: True
    threads: SERVED_THREADS
    resources:
        **SERVED_RESOURCES,
    params:
        settings=GRID.settings("synthetic/"),
        code=code("synthesise"),
    shell:
        command("synthesise_served", "--text {input.text:q} --model {input.model:q}")


ruleorder: synthesise_served > synthesise


rule split:
    """Hold test, dev or SFT pairs out of the corpus."""
    input:
        unpack(GRID.inputs("split/")),
    output:
        directory(TRANSLATION.folder + "/split/{part,[^/]+}"),
    log:
        RESULTS + "/logs/split/{part}.log",
    benchmark:
        RESULTS + "/benchmarks/split/{part}.tsv"
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=GRID.settings("split/"),
        code=code("split"),
    shell:
        command("split", "--corpus {input.corpus:q} --similarities {input.scores:q}")


rule unite:
    """Make one set of several dev sets, or of what was split from each corpus."""
    input:
        unpack(GRID.inputs("united/")),
    output:
        directory(TRANSLATION.folder + "/united/{name,[^/]+}"),
    log:
        RESULTS + "/logs/unite/{name}.log",
    benchmark:
        RESULTS + "/benchmarks/unite/{name}.tsv"
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=GRID.settings("united/"),
        code=code("unite"),
    shell:
        command("unite", "--sets {input.sets:q}")


rule embed:
    """Measure the similarity of the two sides of each pair in one shard."""
    input:
        unpack(GRID.inputs("similarities/")),
    output:
        directory(TRANSLATION.folder + "/similarities/{shard,[^/]+}"),
    log:
        RESULTS + "/logs/embed/{shard}.log",
    benchmark:
        RESULTS + "/benchmarks/embed/{shard}.tsv"
    threads: MODEL_THREADS
    resources:
        **MODEL_RESOURCES,
        mem_mb=4000,
    params:
        settings=GRID.settings("similarities/"),
        code=code("embed"),
    shell:
        command("embed", "--corpus {input.corpus:q} --encoder {input.encoder:q}")


rule select_pairs:
    """Keep the new pairs in the band that share no side with held-out data. A new band embeds nothing."""
    input:
        unpack(GRID.inputs("filtered")),
    output:
        directory(TRANSLATION.folder + "/filtered{variant,([.+][^/]+)?}"),
    log:
        RESULTS + "/logs/select_pairs{variant}.log",
    benchmark:
        RESULTS + "/benchmarks/select_pairs{variant}.tsv"
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=GRID.settings("filtered"),
        code=code("select_pairs"),
    shell:
        command(
            "select_pairs",
            "--corpus {input.corpus:q} --similarities {input.scores:q} --held-out {input.held_out:q}"
            " --earlier {input.earlier:q}",
        )


use rule select_pairs as select_band with:
    input:
        unpack(GRID.inputs("bands/")),
    output:
        directory(TRANSLATION.folder + "/bands/{band,[^/]+}"),
    log:
        RESULTS + "/logs/select_band/{band}.log",
    benchmark:
        RESULTS + "/benchmarks/select_band/{band}.tsv"
    params:
        settings=GRID.settings("bands/"),
        code=code("select_pairs"),


rule sft_pairs:
    """Gather a tuning's SFT and dev pairs, without those that share a side with a set held out from them."""
    input:
        unpack(GRID.inputs("sft/")),
    output:
        directory(TRANSLATION.folder + "/sft/{tuning,[^/]+}"),
    log:
        RESULTS + "/logs/sft_pairs/{tuning}.log",
    benchmark:
        RESULTS + "/benchmarks/sft_pairs/{tuning}.tsv"
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=GRID.settings("sft/"),
        code=code("sft_pairs"),
    shell:
        command(
            "sft_pairs",
            "--train {input.train:q} --dev {input.dev:q}"
            " --guarded-dev {input.guarded_dev:q} --tests {input.tests:q}",
        )


rule dev_pairs:
    """Take what a test set shares out of the dev set that ranks the systems, or chooses pre-training's model."""
    input:
        unpack(GRID.inputs("dev/")),
    output:
        directory(TRANSLATION.folder + "/dev/{section,[^/]+}"),
    log:
        RESULTS + "/logs/dev_pairs/{section}.log",
    benchmark:
        RESULTS + "/benchmarks/dev_pairs/{section}.tsv"
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=GRID.settings("dev/"),
        code=code("dev_pairs"),
    shell:
        command("dev_pairs", "--dev {input.dev:q} --tests {input.tests:q}")


rule filter_page:
    """Write the filter's counts, its histogram of similarities, and sample pairs."""
    input:
        TRANSLATION.filtered,
    output:
        directory(TRANSLATION.folder + "/filter_page"),
        page=TRANSLATION.folder + "/filter.md",
    log:
        RESULTS + "/logs/filter_page.log",
    benchmark:
        RESULTS + "/benchmarks/filter_page.tsv"
    threads: 1
    resources:
        mem_mb=500,
    params:
        settings=lambda _: TRANSLATION.filter_page(),
        code=code("filter_page"),
    shell:
        command("filter_page", "--corpus {input:q} --publish {output.page:q}")


rule filter:
    """Stop after filtering, and show what a band is chosen by."""
    input:
        TRANSLATION.folder + "/filter.md",


rule overlap:
    """Count the segments of each test set that the corpus and each tuning's SFT data hold."""
    input:
        sets=[folder for _, folder in sorted(TRANSLATION.tests.items())],
        corpus=TRANSLATION.filtered,
        sft=TRANSLATION.sft,
    output:
        directory(TRANSLATION.folder + "/overlap"),
    log:
        RESULTS + "/logs/overlap.log",
    benchmark:
        RESULTS + "/benchmarks/overlap.tsv"
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=lambda _: TRANSLATION.overlap(),
        code=code("overlap"),
    shell:
        command("overlap", "--sets {input.sets:q} --corpus {input.corpus:q} --sft {input.sft:q}")
