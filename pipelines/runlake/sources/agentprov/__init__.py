from runlake.sources.model import Source

SOURCE = Source("agentprov", lambda path, head: [], lambda log, fields: iter(()))
