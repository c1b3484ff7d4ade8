"""Spark reads the committed Parquet through Ibis. Opt in with SPARK=1, after: pip install 'ibis-framework[pyspark]'"""

import pytest
from pyspark.sql import SparkSession

from runlake import Lake
from test_docs import blocks


def test_the_docs_example_gets_our_batch_rates(demo, monkeypatch):
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.chdir(demo)
    spark = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false").getOrCreate()
    scope = {"spark": spark}
    exec(blocks("docs/operations.md", "python")[0], scope)
    ours = dict(Lake("lake").query("select batch, success_rate from batch_metrics").fetchall())
    assert len(set(ours.values())) > 1
    assert dict(scope["rates"].execute().itertuples(index=False)) == pytest.approx(ours)
    spark.stop()
