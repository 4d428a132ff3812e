# Snakemake loads this profile by itself, and it beats --profile key by key:
# keep resources and retries out of it.

# Compare inputs by content whatever their size, so that a touch rebuilds nothing.
max-checksum-file-size: 100GB

# After a kill, the same command just continues. The Snakefile takes a lock that a kill releases.
rerun-incomplete: true
nolock: true

# The default solves an integer program for every job that it starts, to no gain here.
scheduler: greedy
