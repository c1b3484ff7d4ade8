from runlake.sources.model import Source

SOURCE = Source("dsh", lambda path, head: [], lambda log, fields: iter(()))
