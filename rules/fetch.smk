# Rules that use the network are local, so that a cluster's compute nodes need none.


rule fetch_model:
    """Take a model from the hub, or from the user's folder."""
    output:
        directory(RESULTS + "/models/{model,[^/]+}"),
    log:
        RESULTS + "/logs/fetch_model/{model}.log",
    benchmark:
        RESULTS + "/benchmarks/fetch_model/{model}.tsv"
    localrule: True
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=lambda wildcards: RUN.fetches.models[wildcards.model],
        code=code("fetch_model"),
    shell:
        command("fetch_model")


rule note_endpoint:
    """Write the folder that stands for a served model."""
    output:
        directory(RESULTS + "/endpoints/{endpoint,[^/]+}"),
    log:
        RESULTS + "/logs/note_endpoint/{endpoint}.log",
    benchmark:
        RESULTS + "/benchmarks/note_endpoint/{endpoint}.tsv"
    localrule: True
    threads: 1
    resources:
        mem_mb=500,
    params:
        settings=lambda wildcards: RUN.fetches.endpoints[wildcards.endpoint].model_dump_json(),
        code=code("note_endpoint"),
    shell:
        command("note_endpoint")


rule fetch_dataset:
    """Take one split of a data set from the hub."""
    output:
        directory(RESULTS + "/datasets/{dataset,[^/]+}"),
    log:
        RESULTS + "/logs/fetch_dataset/{dataset}.log",
    benchmark:
        RESULTS + "/benchmarks/fetch_dataset/{dataset}.tsv"
    localrule: True
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=lambda wildcards: RUN.fetches.datasets[wildcards.dataset],
        code=code("fetch_dataset"),
    shell:
        command("fetch_dataset")


rule download:
    """Find a published file in TAIYAKU_DATA or the cache, or else download it, and check it."""
    output:
        directory(RESULTS + "/downloads/{file,[^/]+}"),
    log:
        RESULTS + "/logs/download/{file}.log",
    benchmark:
        RESULTS + "/benchmarks/download/{file}.tsv"
    localrule: True
    threads: 1
    resources:
        mem_mb=500,
    params:
        settings=lambda wildcards: RUN.fetches.downloads[wildcards.file],
        code=code("download"),
    shell:
        command("download")
