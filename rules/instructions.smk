# From instances and instruction texts to the tables that compare the instructions' languages.


rule instances:
    """Read a task's instances in one language. The user's files count by the digests in the settings."""
    input:
        lambda wildcards: INSTRUCTIONS.downloads[wildcards.data],
    output:
        directory(INSTRUCTIONS.folder + "/instances/{data,[^/]+}"),
    log:
        RESULTS + "/logs/instances/{data}.log",
    benchmark:
        RESULTS + "/benchmarks/instances/{data}.tsv"
    priority: 1
    threads: 1
    resources:
        mem_mb=1000,
    params:
        settings=lambda wildcards: INSTRUCTIONS.instances(wildcards.data),
        code=code("instances"),
    shell:
        command("instances")


rule translate_instructions:
    """Translate the English texts with one model. The store keeps each task and language apart."""
    input:
        lambda wildcards: INSTRUCTIONS.translators[wildcards.translator],
    output:
        directory(INSTRUCTIONS.folder + "/translated/{translator,[^/]+}"),
    log:
        RESULTS + "/logs/translate_instructions/{translator}.log",
    benchmark:
        RESULTS + "/benchmarks/translate_instructions/{translator}.tsv"
    threads: MODEL_THREADS
    resources:
        **MODEL_RESOURCES,
        mem_mb=8000,
    params:
        settings=lambda wildcards: INSTRUCTIONS.translate_instructions(wildcards.translator),
        code=code("translate_instructions"),
    shell:
        command("translate_instructions", "--model {input:q}")


rule translate_instructions_served:
    """The same for an endpoint."""
    input:
        lambda wildcards: INSTRUCTIONS.translators[wildcards.translator],
    output:
        directory(INSTRUCTIONS.folder + "/translated/{translator}"),
    log:
        RESULTS + "/logs/translate_instructions_served/{translator}.log",
    benchmark:
        RESULTS + "/benchmarks/translate_instructions_served/{translator}.tsv"
    wildcard_constraints:
        translator=one_of(INSTRUCTIONS.served),
    localrule: True
    threads: SERVED_THREADS
    resources:
        **SERVED_RESOURCES,
    params:
        settings=lambda wildcards: INSTRUCTIONS.translate_instructions(wildcards.translator),
        code=code("translate_instructions"),
    shell:
        command("translate_instructions_served", "--model {input:q}")


ruleorder: translate_instructions_served > translate_instructions


rule prompts:
    """Put each instance into each wording of one condition."""
    input:
        unpack(lambda wildcards: INSTRUCTIONS.prompts_inputs(wildcards.condition)),
    output:
        directory(INSTRUCTIONS.folder + "/prompts/{condition,[^/]+}"),
    log:
        RESULTS + "/logs/prompts/{condition}.log",
    benchmark:
        RESULTS + "/benchmarks/prompts/{condition}.tsv"
    priority: 1
    threads: 1
    resources:
        mem_mb=1000,
    params:
        settings=lambda wildcards: INSTRUCTIONS.prompts(wildcards.condition),
        code=code("prompts"),
    shell:
        command("prompts", "--instances {input.instances:q} --translations {input.translations:q}")


rule answer:
    """Have one model answer under every condition. The store keeps each condition apart."""
    input:
        model=lambda wildcards: INSTRUCTIONS.models[wildcards.model],
        prompts=INSTRUCTIONS.all_prompts(),
    output:
        directory(INSTRUCTIONS.folder + "/answers/{model,[^/]+}"),
    log:
        RESULTS + "/logs/answer/{model}.log",
    benchmark:
        RESULTS + "/benchmarks/answer/{model}.tsv"
    priority: 1  # It is one long job, which would otherwise end the run alone.
    threads: MODEL_THREADS
    resources:
        **MODEL_RESOURCES,
        mem_mb=8000,
    params:
        settings=lambda wildcards: INSTRUCTIONS.answer(wildcards.model),
        code=code("answer"),
    shell:
        command("answer", "--model {input.model:q} --each-prompts {input.prompts:q}")


rule answer_served:
    """The same for an endpoint."""
    input:
        model=lambda wildcards: INSTRUCTIONS.models[wildcards.model],
        prompts=INSTRUCTIONS.all_prompts(),
    output:
        directory(INSTRUCTIONS.folder + "/answers/{model}"),
    log:
        RESULTS + "/logs/answer_served/{model}.log",
    benchmark:
        RESULTS + "/benchmarks/answer_served/{model}.tsv"
    wildcard_constraints:
        model=one_of(INSTRUCTIONS.served),
    localrule: True
    threads: SERVED_THREADS
    resources:
        **SERVED_RESOURCES,
    params:
        settings=lambda wildcards: INSTRUCTIONS.answer(wildcards.model),
        code=code("answer"),
    shell:
        command("answer_served", "--model {input.model:q} --each-prompts {input.prompts:q}")


ruleorder: answer_served > answer


rule compare_instructions:
    """Clean and score the raw answers, and test the differences between the conditions."""
    input:
        instances=INSTRUCTIONS.all_instances(),
        answers=expand(INSTRUCTIONS.folder + "/answers/{model}", model=INSTRUCTIONS.models),
    output:
        directory(INSTRUCTIONS.folder + "/compared"),
        tables=expand(
            INSTRUCTIONS.folder + "/{table}.tsv",
            table=["scores", "comparisons", "wordings", "label_shares", "not_found"],
        ),
    log:
        RESULTS + "/logs/compare_instructions.log",
    benchmark:
        RESULTS + "/benchmarks/compare_instructions.tsv"
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=lambda _: INSTRUCTIONS.compare(),
        code=code("compare_instructions"),
    shell:
        command(
            "compare_instructions",
            "--instances {input.instances:q} --answers {input.answers:q} --publish {output.tables:q}",
        )


rule instruction_tables:
    """Write the paper's tables, with what was left out or not run."""
    input:
        INSTRUCTIONS.folder + "/compared",
    output:
        directory(INSTRUCTIONS.folder + "/tabulated"),
        table=INSTRUCTIONS.folder + "/table.md",
    log:
        RESULTS + "/logs/instruction_tables.log",
    benchmark:
        RESULTS + "/benchmarks/instruction_tables.tsv"
    threads: 1
    resources:
        mem_mb=500,
    params:
        settings=lambda _: INSTRUCTIONS.tables(),
        code=code("instruction_tables"),
    shell:
        command("instruction_tables", "--compared {input:q} --publish {output.table:q}")
