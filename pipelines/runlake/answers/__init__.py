"""`inspect`, `diff` and `eval`: the answers of `cc team graph`, with ours under the key `runlake`."""
