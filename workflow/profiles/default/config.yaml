# Snakemake loads this profile by itself, and it beats --profile key by key:
# keep resources and retries out of it.

# Compare inputs by content whatever their size, so that a touch rebuilds nothing.
max-checksum-file-size: 100GB
