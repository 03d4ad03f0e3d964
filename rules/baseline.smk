# The baseline's outputs. Its jobs go first, so that a mistake in it shows before any training.

BASELINE = TRANSLATION.baseline

if BASELINE.from_files:

    rule read_baseline:
        """Take the baseline's translations from the user's files, and check their line counts."""
        input:
            BASELINE.test_sets,
        output:
            directory(BASELINE.outputs),
        log:
            RESULTS + "/logs/read_baseline.log",
        benchmark:
            RESULTS + "/benchmarks/read_baseline.tsv"
        priority: 1
        threads: 1
        resources:
            mem_mb=2000,
        params:
            settings=lambda _: BASELINE.settings,
            code=code("read_baseline"),
        shell:
            command("read_baseline", "--each-set {input:q}")

else:

    rule convert_baseline:
        """Convert one of JParaCrawl's Transformers to CTranslate2."""
        input:
            lambda wildcards: BASELINE.downloads(wildcards.direction),
        output:
            directory(TRANSLATION.folder + "/baseline/{direction,[^/]+}"),
        log:
            RESULTS + "/logs/convert_baseline/{direction}.log",
        benchmark:
            RESULTS + "/benchmarks/convert_baseline/{direction}.tsv"
        priority: 1
        threads: 1
        resources:
            mem_mb=8000,
        params:
            settings=lambda wildcards: BASELINE.convert(wildcards.direction),
            code=code("convert_baseline"),
        shell:
            command("convert_baseline")

    rule translate_baseline:
        """Translate every test set with the baseline. The store keeps each set and direction apart."""
        input:
            models=BASELINE.models,
            sets=BASELINE.test_sets,
        output:
            directory(BASELINE.outputs),
        log:
            RESULTS + "/logs/translate_baseline.log",
        benchmark:
            RESULTS + "/benchmarks/translate_baseline.tsv"
        priority: 1
        threads: MODEL_THREADS
        resources:
            **MODEL_RESOURCES,
            mem_mb=8000,
        params:
            settings=lambda _: BASELINE.settings,
            code=code("translate"),
        shell:
            command("translate_baseline", "--each-model {input.models:q} --each-set {input.sets:q}")
