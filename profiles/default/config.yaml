# Snakemake finds this profile unasked, and it wins over --profile, so it holds no cores or resources.
rerun-incomplete: true
