"""The answers of `agentprov graph`, in its shapes. The queries are in `sql/compat/agentprov/`."""
