"""Great Expectations suites over the lake."""
