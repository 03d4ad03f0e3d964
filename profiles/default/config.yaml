# Snakemake reads this unasked, and it wins over --profile, so it holds no resources.
rerun-incomplete: true
# Snakemake's lock outlives a killed run. Taiyaku takes one of its own, which does not.
nolock: true
logger: taiyaku  # the live view; --verbose gives Snakemake's own output
# The default starts a solver for every choice, while cores wait.
scheduler: greedy
