"""Run this file as a script to refresh the notebooks' output at full size."""

import re
import tempfile

import nbformat
import pytest
from nbclient import NotebookClient

from support.paths import ROOT

FOLDER = ROOT / "notebooks"
NAMES = ["1_tour", "2_write_a_bot", "3_train", "4_champion"]
LOCAL_PATH = re.compile(r"(?<![\w.])/[\w.-]+/|\b[A-Z]:\\")
each_notebook = pytest.mark.parametrize(
    "path", [FOLDER / f"{name}.ipynb" for name in NAMES], ids=NAMES
)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def outputs(notebook):
    return [output for cell in code_cells(notebook) for output in cell.outputs]


def has_picture(notebook):
    return any("image/png" in output.get("data", {}) for output in outputs(notebook))


def execute(path, folder):
    notebook, resources = nbformat.read(path, as_version=4), {"metadata": {"path": folder}}
    return NotebookClient(notebook, timeout=300, record_timing=False, resources=resources).execute()


def test_every_notebook_is_listed():
    assert sorted(path.stem for path in FOLDER.glob("*.ipynb")) == NAMES


@each_notebook
@pytest.mark.slow
def test_a_notebook_runs_and_leaves_no_files(path, tmp_path, monkeypatch):
    monkeypatch.setenv("NIMMT_SMALL", "1")
    monkeypatch.delenv("MPLBACKEND", raising=False)  # the kernel then draws inline
    assert has_picture(execute(path, tmp_path))
    assert not list(tmp_path.iterdir())


@each_notebook
def test_a_committed_notebook_holds_clean_output(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    counts = [cell.execution_count for cell in code_cells(notebook)]
    assert counts == list(range(1, len(counts) + 1)), "Refresh it with `make notebooks`."
    assert has_picture(notebook)
    assert path.stat().st_size < 400_000
    for output in outputs(notebook):
        assert output.output_type != "error"
        assert output.get("name") != "stderr", output.text
        text = output.get("text") or output.get("data", {}).get("text/plain", "")
        assert not LOCAL_PATH.search(text)


if __name__ == "__main__":
    for committed in sorted(FOLDER.glob("*.ipynb")):
        with tempfile.TemporaryDirectory() as scratch:
            nbformat.write(execute(committed, scratch), committed)
