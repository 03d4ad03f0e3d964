# The outputs of `baseline` and `others`. Their jobs go first, so that a mistake shows before any training.

from taiyaku.plan.outside_jobs import OutsideJobs

OUTSIDE = TRANSLATION.outside
CONVERSIONS = {name: (jobs, way) for jobs in OUTSIDE.values() for name, way in jobs.conversions.items()}


rule read_baseline:
    """Take an outside system's translations from the user's files, and check them."""
    input:
        lambda wildcards: OUTSIDE[wildcards.system].test_sets,
    output:
        directory(TRANSLATION.folder + "/outputs/{system}"),
    log:
        RESULTS + "/logs/read_baseline/{system}.log",
    benchmark:
        RESULTS + "/benchmarks/read_baseline/{system}.tsv"
    wildcard_constraints:
        system=one_of(TRANSLATION.outside_under("read_baseline")),
    priority: 1
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=lambda wildcards: OUTSIDE[wildcards.system].settings,
        code=code("read_baseline"),
    shell:
        command("read_baseline", "--each-set {input:q}")


rule convert_baseline:
    """Convert one of JParaCrawl's Transformers to CTranslate2."""
    input:
        lambda wildcards: OutsideJobs.downloads(*CONVERSIONS[wildcards.model]),
    output:
        directory(TRANSLATION.folder + "/baseline/{model,[^/]+}"),
    log:
        RESULTS + "/logs/convert_baseline/{model}.log",
    benchmark:
        RESULTS + "/benchmarks/convert_baseline/{model}.tsv"
    priority: 1
    threads: 1
    resources:
        mem_mb=8000,
    params:
        settings=lambda wildcards: OutsideJobs.convert(*CONVERSIONS[wildcards.model]),
        code=code("convert_baseline"),
    shell:
        command("convert_baseline")


rule translate_other:
    """Translate every test set with a model from elsewhere. The store keeps each set and direction apart."""
    input:
        models=lambda wildcards: OUTSIDE[wildcards.system].models,
        sets=lambda wildcards: OUTSIDE[wildcards.system].test_sets,
    output:
        directory(TRANSLATION.folder + "/outputs/{system}"),
    log:
        RESULTS + "/logs/translate_other/{system}.log",
    benchmark:
        RESULTS + "/benchmarks/translate_other/{system}.tsv"
    wildcard_constraints:
        system=one_of(TRANSLATION.outside_under("translate_other")),
    priority: 1
    threads: MODEL_THREADS
    resources:
        **MODEL_RESOURCES,
        mem_mb=8000,
    params:
        settings=lambda wildcards: OUTSIDE[wildcards.system].settings,
        code=code("translate"),
    shell:
        command("translate_other", "--each-model {input.models:q} --each-set {input.sets:q}")


rule translate_baseline:
    """The same for a baseline that is an encoder-decoder, which on a cluster may need no GPU."""
    input:
        models=lambda wildcards: OUTSIDE[wildcards.system].models,
        sets=lambda wildcards: OUTSIDE[wildcards.system].test_sets,
    output:
        directory(TRANSLATION.folder + "/outputs/{system}"),
    log:
        RESULTS + "/logs/translate_baseline/{system}.log",
    benchmark:
        RESULTS + "/benchmarks/translate_baseline/{system}.tsv"
    wildcard_constraints:
        system=one_of(TRANSLATION.outside_under("translate_baseline")),
    priority: 1
    threads: MODEL_THREADS
    resources:
        **MODEL_RESOURCES,
        mem_mb=8000,
    params:
        settings=lambda wildcards: OUTSIDE[wildcards.system].settings,
        code=code("translate"),
    shell:
        command("translate_baseline", "--each-model {input.models:q} --each-set {input.sets:q}")


rule translate_served:
    """Have an endpoint translate every test set. A job that was stopped asks for nothing twice."""
    input:
        models=lambda wildcards: OUTSIDE[wildcards.system].models,
        sets=lambda wildcards: OUTSIDE[wildcards.system].test_sets,
    output:
        directory(TRANSLATION.folder + "/outputs/{system}"),
    log:
        RESULTS + "/logs/translate_served/{system}.log",
    benchmark:
        RESULTS + "/benchmarks/translate_served/{system}.tsv"
    wildcard_constraints:
        system=one_of(TRANSLATION.outside_under("translate_served")),
    priority: 1
    localrule: True
    threads: SERVED_THREADS
    resources:
        **SERVED_RESOURCES,
    params:
        settings=lambda wildcards: OUTSIDE[wildcards.system].settings,
        code=code("translate"),
    shell:
        command("translate_served", "--each-model {input.models:q} --each-set {input.sets:q}")
