# Snakemake loads this profile by itself, and it beats --profile key by key:
# keep resources and retries out of it.

# Compare inputs by content, so that a touch rebuilds nothing. This covers the default preset's data. The paper
# preset's would be hashed for every job on the login node, and the store already saves its models from a touch.
max-checksum-file-size: 400MB

# After a kill, the same command just continues. The Snakefile takes a lock that a kill releases.
rerun-incomplete: true
nolock: true

# The default solves an integer program for every job that it starts, to no gain here.
scheduler: greedy
