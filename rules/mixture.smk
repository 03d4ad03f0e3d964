# What pre-training saw of each corpus, and what it made the models forget.


rule mixture_table:
    """List each mixture as it was asked for, and as it was trained."""
    input:
        MIXTURE.pretrained,
    output:
        directory(TRANSLATION.folder + "/mixed"),
        table=TRANSLATION.folder + "/mixture.tsv",
    log:
        RESULTS + "/logs/mixture_table.log",
    benchmark:
        RESULTS + "/benchmarks/mixture_table.tsv"
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=lambda _: MIXTURE.table,
        code=code("mixture_table"),
    shell:
        command("mixture_table", "--pretrained {input:q} --publish {output.table:q}")


rule held_out_loss:
    """Measure a model's loss on held-out text. The store keeps each text apart."""
    input:
        unpack(GRID.inputs("losses/")),
    output:
        directory(TRANSLATION.folder + "/losses/{model,[^/]+}"),
    log:
        RESULTS + "/logs/held_out_loss/{model}.log",
    benchmark:
        RESULTS + "/benchmarks/held_out_loss/{model}.tsv"
    threads: MODEL_THREADS
    resources:
        **MODEL_RESOURCES,
        mem_mb=8000,
    params:
        settings=GRID.settings("losses/"),
        code=code("held_out_loss"),
    shell:
        command("held_out_loss", "--model {input.model:q} --each-set {input.sets:q}")


rule forgetting:
    """Test each pre-trained model's losses against the starting model's."""
    input:
        MIXTURE.losses,
    output:
        directory(TRANSLATION.folder + "/forgetting"),
        table=TRANSLATION.folder + "/losses.tsv",
    log:
        RESULTS + "/logs/forgetting.log",
    benchmark:
        RESULTS + "/benchmarks/forgetting.tsv"
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=lambda _: MIXTURE.forgetting,
        code=code("forgetting"),
    shell:
        command("forgetting", "--losses {input:q} --publish {output.table:q}")
