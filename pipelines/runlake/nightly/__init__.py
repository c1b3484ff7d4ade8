"""runlake.toml, and the pipeline that it describes."""
