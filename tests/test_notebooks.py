"""The notebooks and the cookbook run."""

import nbformat
import pytest
from nbclient import NotebookClient

import runlake
from support.corpus import GRAPHRUN, ROOT, SHARED, needs_corpus
from support.logs import record
from support.reference import cookbook


@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_and_plots(path, demo, tmp_path, monkeypatch):
    monkeypatch.setenv("RUNLAKE_DEMO", str(demo))
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert [output.text for output in outputs if output.get("name") == "stderr" and "Warning" in output.text] == []


@needs_corpus
def test_every_question_of_the_cookbook_has_an_answer(demo, store, tmp_path):
    record(store, "slow", ms=20 * 60_000)
    lake = runlake.open(tmp_path / "lake")
    lake.ingest(demo / "logs", label_from=[r"run_id=(?P<batch>.+)/(?P<case_id>.+)/(?P<seed>.+)"])
    lake.ingest(store, GRAPHRUN / "store", SHARED / "corpus/dsh/home")
    assert len(cookbook()) >= 15
    assert [question for question, query in cookbook().items() if not lake.query(query).fetchall()] == []
