"""ChainlessChain GraphRun stores: hash-chained records, each with a whole snapshot of its run."""

from runlake.sources.graphrun import reader, stores
from runlake.sources.model import Source

SOURCE = Source(stores.NAME, stores.find, reader.read)
