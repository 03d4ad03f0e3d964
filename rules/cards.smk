from taiyaku.plan.scoring_jobs import CardJobs

CARDS = CardJobs(TRANSLATION)


rule model_cards:
    """Write each tuned model's card, and put a copy in its folder as README.md."""
    input:
        models=CARDS.models,
        base=CARDS.bases,
        data=CARDS.data,
        scores=TRANSLATION.folder + "/scores.tsv",
        seeds=TRANSLATION.folder + "/seeds.tsv",
    output:
        directory(TRANSLATION.folder + "/cards"),
    log:
        RESULTS + "/logs/model_cards.log",
    benchmark:
        RESULTS + "/benchmarks/model_cards.tsv"
    threads: 1
    resources:
        mem_mb=1000,
    params:
        settings=lambda _: CARDS.settings,
        code=code("model_cards"),
    shell:
        command(
            "model_cards",
            "--models {input.models:q} --base {input.base:q} --data {input.data:q}"
            " --scores {input.scores:q} --seeds {input.seeds:q}",
        )
