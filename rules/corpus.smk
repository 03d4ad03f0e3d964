# From parallel text to the pairs that models may train on.


rule import_pairs:
    """Read a data set. The user's files count by the digests in the settings, not by their times."""
    input:
        lambda wildcards: TRANSLATION.downloads(wildcards.data),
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
        settings=lambda wildcards: TRANSLATION.import_pairs(wildcards.data),
        code=code("import_pairs"),
    shell:
        command("import_pairs")


rule split:
    """Hold test, dev or SFT pairs out of the corpus."""
    input:
        TRANSLATION.corpus,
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
        settings=lambda wildcards: TRANSLATION.split(wildcards.part),
        code=code("split"),
    shell:
        command("split", "--corpus {input:q}")


rule embed:
    """Measure the similarity of the two sides of each pair in one shard."""
    input:
        corpus=TRANSLATION.corpus,
        encoder=TRANSLATION.encoder,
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
        settings=lambda wildcards: TRANSLATION.embed(wildcards.shard),
        code=code("embed"),
    shell:
        command("embed", "--corpus {input.corpus:q} --encoder {input.encoder:q}")


rule select_pairs:
    """Keep the pairs in the band that share no side with held-out data. A new band embeds nothing."""
    input:
        corpus=TRANSLATION.corpus,
        scores=expand(TRANSLATION.folder + "/similarities/{shard}", shard=TRANSLATION.shards),
        held_out=TRANSLATION.held_out(),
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
        settings=lambda _: TRANSLATION.select_pairs(),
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
        settings=lambda wildcards: TRANSLATION.select_band(wildcards.band),
        code=code("select_pairs"),


rule sft_pairs:
    """Gather a tuning's SFT pairs, without those that share a side with a dev or test set."""
    input:
        unpack(lambda wildcards: TRANSLATION.sft_sets(wildcards.tuning)),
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
        settings=lambda wildcards: TRANSLATION.sft_pairs(wildcards.tuning),
        code=code("sft_pairs"),
    shell:
        command(
            "sft_pairs",
            "--train {input.train:q} --dev {input.dev:q}"
            " --guarded-dev {input.guarded_dev:q} --tests {input.tests:q}",
        )
