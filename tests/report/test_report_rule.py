import json
import re

from workflows import snakemake


def test_the_report_rests_on_every_job_of_the_config_and_on_nothing_else(tmp_path):
    (tmp_path / "results/demo/translation/models/removed.full").mkdir(parents=True)
    listed = snakemake(tmp_path, None, "--dry-run", "--printshellcmds")
    outputs = set(re.findall(r" --out (\S+)", listed)) - {"results/demo/report"}
    [covered] = re.findall(r'"outputs": (\[.*?\])', listed)
    assert len(outputs) > 50
    assert {path for path in json.loads(covered) if not path.endswith((".tsv", ".md"))} == outputs
