"""JSON, tables, JUnit, Markdown and HTML."""
