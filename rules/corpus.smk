# From parallel text to the pairs that models may train on.


rule import_pairs:
    """Read a data set. The user's files count by the digests in the settings, not by their times."""
    input:
        lambda wildcards: DATA.downloads(wildcards.data),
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
        settings=lambda wildcards: DATA.import_pairs(wildcards.data),
        code=code("import_pairs"),
    shell:
        command("import_pairs")


rule split:
    """Hold test, dev or SFT pairs out of the corpus."""
    input:
        corpus=DATA.corpus,
        scores=lambda wildcards: DATA.split_similarities(wildcards.part),
    output:
        directory(TRANSLATION.folder + "/split/{part,test|dev|finetune}"),
    log:
        RESULTS + "/logs/split/{part}.log",
    benchmark:
        RESULTS + "/benchmarks/split/{part}.tsv"
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=lambda wildcards: DATA.split(wildcards.part),
        code=code("split"),
    shell:
        command("split", "--corpus {input.corpus:q} --similarities {input.scores:q}")


rule embed:
    """Measure the similarity of the two sides of each pair in one shard."""
    input:
        corpus=DATA.corpus,
        encoder=DATA.encoder,
    output:
        directory(TRANSLATION.folder + "/similarities/{shard,[0-9]+}"),
    log:
        RESULTS + "/logs/embed/{shard}.log",
    benchmark:
        RESULTS + "/benchmarks/embed/{shard}.tsv"
    threads: MODEL_THREADS
    resources:
        **MODEL_RESOURCES,
        mem_mb=4000,
    params:
        settings=lambda wildcards: DATA.embed(wildcards.shard),
        code=code("embed"),
    shell:
        command("embed", "--corpus {input.corpus:q} --encoder {input.encoder:q}")


rule select_pairs:
    """Keep the pairs in the band that share no side with held-out data. A new band embeds nothing."""
    input:
        corpus=DATA.corpus,
        scores=expand(TRANSLATION.folder + "/similarities/{shard}", shard=DATA.shards),
        held_out=DATA.held_out(),
    output:
        directory(TRANSLATION.folder + "/filtered"),
    log:
        RESULTS + "/logs/select_pairs.log",
    benchmark:
        RESULTS + "/benchmarks/select_pairs.tsv"
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=lambda _: DATA.select_pairs(),
        code=code("select_pairs"),
    shell:
        command(
            "select_pairs",
            "--corpus {input.corpus:q} --similarities {input.scores:q} --held-out {input.held_out:q}",
        )


use rule select_pairs as select_band with:
    output:
        directory(TRANSLATION.folder + "/bands/{band,[^/]+}"),
    log:
        RESULTS + "/logs/select_band/{band}.log",
    benchmark:
        RESULTS + "/benchmarks/select_band/{band}.tsv"
    params:
        settings=lambda wildcards: DATA.select_band(wildcards.band),
        code=code("select_pairs"),


rule sft_pairs:
    """Gather a tuning's SFT and dev pairs, without those that share a side with a set held out from them."""
    input:
        unpack(lambda wildcards: DATA.sft_sets(wildcards.tuning)),
    output:
        directory(TRANSLATION.folder + "/sft/{tuning}"),
    log:
        RESULTS + "/logs/sft_pairs/{tuning}.log",
    benchmark:
        RESULTS + "/benchmarks/sft_pairs/{tuning}.tsv"
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=lambda wildcards: DATA.sft_pairs(wildcards.tuning),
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
        unpack(lambda wildcards: DATA.dev_sets(wildcards.section)),
    output:
        directory(TRANSLATION.folder + "/dev/{section,finetune|pretrain}"),
    log:
        RESULTS + "/logs/dev_pairs/{section}.log",
    benchmark:
        RESULTS + "/benchmarks/dev_pairs/{section}.tsv"
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=lambda wildcards: DATA.dev_pairs(wildcards.section),
        code=code("dev_pairs"),
    shell:
        command("dev_pairs", "--dev {input.dev:q} --tests {input.tests:q}")


rule filter_page:
    """Write the filter's counts, its histogram of similarities, and sample pairs."""
    input:
        TRANSLATION.folder + "/filtered",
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
        settings=lambda _: DATA.languages_only(),
        code=code("filter_page"),
    shell:
        command("filter_page", "--corpus {input:q} --publish {output.page:q}")


rule filter:
    """Stop after filtering, and show what a band is chosen by. Without an output, it prints every time."""
    input:
        TRANSLATION.folder + "/filter.md",
    localrule: True
    run:
        print_tables(input)


rule overlap:
    """Count the segments of each test set that the corpus and each tuning's SFT data hold."""
    input:
        sets=[folder for _, folder in sorted(DATA.tests.items())],
        corpus=TRANSLATION.folder + "/filtered",
        sft=expand(TRANSLATION.folder + "/sft/{tuning}", tuning=TRANSLATION.tunings),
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
        settings=lambda _: DATA.overlap(),
        code=code("overlap"),
    shell:
        command("overlap", "--sets {input.sets:q} --corpus {input.corpus:q} --sft {input.sft:q}")
