from runlake.sources.model import Source

SOURCE = Source("otlp", lambda path, head: [], lambda log, fields: iter(()))
