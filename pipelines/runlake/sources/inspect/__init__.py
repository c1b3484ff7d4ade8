from runlake.sources.model import Source

SOURCE = Source("inspect", lambda path, head: [], lambda log, fields: iter(()))
