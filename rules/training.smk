# From pairs to a tuned model for each format and tuning.


wildcard_constraints:
    format="[^./]+",
    tuning="[^./]+",


rule small_model:
    """Train a tokenizer and a small base model on the corpus's single sentences."""
    input:
        TRANSLATION.folder + "/filtered",
    output:
        directory(TRANSLATION.folder + "/small_model"),
    log:
        RESULTS + "/logs/small_model.log",
    benchmark:
        RESULTS + "/benchmarks/small_model.tsv"
    threads: MODEL_THREADS
    resources:
        **MODEL_RESOURCES,
        mem_mb=2000,
    params:
        settings=lambda _: TRANSLATION.small_model(),
        code=code("small_model"),
    shell:
        command("small_model", "--corpus {input:q}")


rule pack:
    """Write the corpus in one format, as shuffled tokens."""
    input:
        corpus=TRANSLATION.folder + "/filtered",
        model=TRANSLATION.base,
        dev=DATA.pretrain_dev,
    output:
        directory(TRANSLATION.folder + "/packed/{format}"),
    log:
        RESULTS + "/logs/pack/{format}.log",
    benchmark:
        RESULTS + "/benchmarks/pack/{format}.tsv"
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=lambda wildcards: TRANSLATION.pack(wildcards.format),
        code=code("pack"),
    shell:
        command("pack", "--corpus {input.corpus:q} --model {input.model:q} --dev {input.dev:q}")


rule pretrain:
    """Continue pre-training on one format, from the base model or from the format's parent."""
    input:
        model=lambda wildcards: TRANSLATION.parent(wildcards.format),
        base=TRANSLATION.base,
        packed=TRANSLATION.folder + "/packed/{format}",
    output:
        directory(TRANSLATION.folder + "/pretrained/{format}"),
    log:
        RESULTS + "/logs/pretrain/{format}.log",
    benchmark:
        RESULTS + "/benchmarks/pretrain/{format}.tsv"
    threads: TRAINING_THREADS
    resources:
        **TRAINING_RESOURCES,
        mem_mb=8000,
    params:
        settings=lambda wildcards: TRANSLATION.pretrain(wildcards.format),
        code=code("pretrain"),
    shell:
        command("pretrain", "--model {input.model:q} --packed {input.packed:q}")


rule finetune:
    """Teach one format's model to translate from a prompt."""
    input:
        model=lambda wildcards: TRANSLATION.pretrained(wildcards.format),
        # A pre-trained adapter rests on it.
        base=TRANSLATION.base,
        pairs=TRANSLATION.folder + "/sft/{tuning}",
    output:
        directory(TRANSLATION.folder + "/models/{format}.{tuning}"),
    log:
        RESULTS + "/logs/finetune/{format}.{tuning}.log",
    benchmark:
        RESULTS + "/benchmarks/finetune/{format}.{tuning}.tsv"
    threads: TRAINING_THREADS
    resources:
        **TRAINING_RESOURCES,
        mem_mb=8000,
    params:
        settings=lambda wildcards: TRANSLATION.finetune(wildcards.format, wildcards.tuning),
        code=code("finetune"),
    shell:
        command("finetune", "--model {input.model:q} --pairs {input.pairs:q}")
