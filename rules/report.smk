from functools import cache

from taiyaku.plan.run import outputs_behind, report_inputs, report_settings

PAGE = RESULTS + "/report.html"
BEHIND = cache(lambda: outputs_behind(set(rules.all.input) - {PAGE}, workflow.rules))


if RUN.translation:

    rule translation_findings:
        """Test the translation paper's claims, and choose the system to use."""
        input:
            scores=TRANSLATION.folder + "/scores.tsv",
            measured=SCORING.measured,
            seen=SCORING.seen(),
        output:
            directory(RESULTS + "/findings/translation"),
        log:
            RESULTS + "/logs/translation_findings.log",
        benchmark:
            RESULTS + "/benchmarks/translation_findings.tsv"
        threads: 1
        resources:
            mem_mb=2000,
        params:
            settings=lambda _: SCORING.findings(),
            code=code("translation_findings"),
        shell:
            command(
                "translation_findings",
                "--scores {input.scores:q} --measured {input.measured:q} --seen {input.seen:q}",
            )


if RUN.instructions or RUN.neurons:

    rule instruction_findings:
        """Test the instruction paper's claims, those on neurons included, and rank the instructions."""
        input:
            scores=INSTRUCTIONS.folder + "/scores.tsv" if RUN.instructions else [],
            comparisons=INSTRUCTIONS.folder + "/comparisons.tsv" if RUN.instructions else [],
            neurons=NEURONS.folder + "/comparisons.tsv" if RUN.neurons and NEURONS.dumps() else [],
        output:
            directory(RESULTS + "/findings/instructions"),
        log:
            RESULTS + "/logs/instruction_findings.log",
        benchmark:
            RESULTS + "/benchmarks/instruction_findings.tsv"
        threads: 1
        resources:
            mem_mb=1000,
        params:
            settings=lambda _: "{}",
            code=code("instruction_findings"),
        shell:
            command(
                "instruction_findings",
                "--scores {input.scores:q} --comparisons {input.comparisons:q} --neurons {input.neurons:q}",
            )


rule report:
    """Write the page that covers every study, its tables and figures as files, and the methods."""
    input:
        lambda _: report_inputs(BEHIND()),
    output:
        directory(RESULTS + "/report"),
        page=PAGE,
        methods=RESULTS + "/methods.md",
        references=RESULTS + "/references.bib",
    log:
        RESULTS + "/logs/report.log",
    benchmark:
        RESULTS + "/benchmarks/report.tsv"
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=lambda _: report_settings(RUN.study, BEHIND(), RUN.systems),
        code=code("report"),
    shell:
        command(
            "report", "--needed {input:q} --publish {output.page:q} {output.methods:q} {output.references:q}"
        )
