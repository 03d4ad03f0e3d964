# From pairs to a tuned model for each format, tuning, combination and seed.

# No result depends on it, so making it anew is no reason to run what waits for it (see checks.smk).
COVERAGE = ancient(TRANSLATION.folder + "/coverage")


rule coverage:
    """Stop before any training if a starting model's tokenizer cannot write a language."""
    input:
        models=[model for model, _ in TRANSLATION.starts],
        corpora=[corpus for _, corpus in TRANSLATION.starts],
    output:
        directory(TRANSLATION.folder + "/coverage"),
    log:
        RESULTS + "/logs/coverage.log",
    benchmark:
        RESULTS + "/benchmarks/coverage.tsv"
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=lambda _: TRANSLATION.coverage(),
        code=code("coverage"),
    shell:
        command("coverage", "--models {input.models:q} --corpora {input.corpora:q}")


rule small_model:
    """Train a tokenizer and a small base model on the corpus's single sentences."""
    input:
        unpack(GRID.inputs("small_model")),
    output:
        directory(TRANSLATION.folder + r"/small_model{variant,(\+[^/]+)?}"),
    log:
        RESULTS + "/logs/small_model{variant}.log",
    benchmark:
        RESULTS + "/benchmarks/small_model{variant}.tsv"
    threads: MODEL_THREADS
    resources:
        **MODEL_RESOURCES,
        mem_mb=2000,
    params:
        settings=GRID.settings("small_model"),
        code=code("small_model"),
    shell:
        command("small_model", "--corpus {input.corpus:q}")


rule pack:
    """Write the corpus in one format, as shuffled tokens."""
    input:
        unpack(GRID.inputs("packed/")),
        coverage=COVERAGE,
    output:
        directory(TRANSLATION.folder + "/packed/{format,[^/]+}"),
    log:
        RESULTS + "/logs/pack/{format}.log",
    benchmark:
        RESULTS + "/benchmarks/pack/{format}.tsv"
    priority: 1  # It is short, and training waits for it.
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=GRID.settings("packed/"),
        code=code("pack"),
    shell:
        command("pack", "--corpus {input.corpus:q} --model {input.model:q} --dev {input.dev:q}")


rule pretrain:
    """Continue pre-training on one format, from the base model or from the format's parent."""
    input:
        unpack(GRID.inputs("pretrained/")),
        coverage=COVERAGE,
    output:
        directory(TRANSLATION.folder + "/pretrained/{format,[^/]+}"),
    log:
        RESULTS + "/logs/pretrain/{format}.log",
    benchmark:
        RESULTS + "/benchmarks/pretrain/{format}.tsv"
    threads: TRAINING_THREADS
    resources:
        **TRAINING_RESOURCES,
        mem_mb=8000,
    params:
        settings=GRID.settings("pretrained/"),
        code=code("pretrain"),
    shell:
        command("pretrain", "--model {input.model:q} --packed {input.packed:q}")


rule finetune:
    """Teach one format's model to translate from a prompt."""
    input:
        unpack(GRID.inputs("models/")),
        coverage=COVERAGE,
    output:
        directory(TRANSLATION.folder + "/models/{model,[^/]+}"),
    log:
        RESULTS + "/logs/finetune/{model}.log",
    benchmark:
        RESULTS + "/benchmarks/finetune/{model}.tsv"
    threads: TRAINING_THREADS
    resources:
        **TRAINING_RESOURCES,
        mem_mb=8000,
    params:
        settings=GRID.settings("models/"),
        code=code("finetune"),
    shell:
        command("finetune", "--model {input.model:q} --pairs {input.pairs:q}")
