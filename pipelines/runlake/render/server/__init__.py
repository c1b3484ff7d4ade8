"""The read-only server: the run list, reports, the debugger, a JSON API and live updates."""
