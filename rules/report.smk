from functools import cache

from taiyaku.plan.run import outputs_behind, report_inputs, report_settings

PAGE = RESULTS + "/report.html"
BEHIND = cache(lambda: outputs_behind(set(rules.all.input) - {PAGE}, workflow.rules))


rule report:
    """Write the page that covers every study, and its tables and figures as files."""
    input:
        lambda _: report_inputs(BEHIND()),
    output:
        directory(RESULTS + "/report"),
        page=PAGE,
    log:
        RESULTS + "/logs/report.log",
    benchmark:
        RESULTS + "/benchmarks/report.tsv"
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=lambda _: report_settings(RUN.study, BEHIND()),
        code=code("report"),
    shell:
        command("report", "--needed {input:q} --publish {output.page:q}")
