"""The run debugger: what it shows, where its nodes go, and its page."""
