"""Sync, format and run each chapter, and store its text outputs: ``python -m tools.refresh``."""

import argparse
import hashlib
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import jupytext
import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode, from_dict

from tools import glossary

CHAPTERS = Path(__file__).parents[1] / "chapters"
# The same in every notebook, whichever Python or editor saved it last.
METADATA = {
    "jupytext": {
        "formats": "ipynb,md:myst",
        "cell_metadata_filter": "tags,-all",
        "notebook_metadata_filter": "-jupytext.text_representation.jupytext_version",
    },
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}


def refresh(path: Path) -> None:
    """The newer half of the pair wins. A chapter that fails keeps its old outputs."""
    text, stored = path.with_suffix(".md"), path.with_suffix(".ipynb")
    newer = max((half for half in (text, stored) if half.exists()), key=lambda p: p.stat().st_mtime)
    notebook = formatted(jupytext.read(newer, fmt="md:myst" if newer == text else None))
    NotebookClient(notebook, kernel_name="python3", timeout=300, coalesce_streams=True).execute()
    tidy(notebook)
    # The text goes last: JupyterLab will not open a notebook that is newer than its text.
    jupytext.write(notebook, stored)
    jupytext.write(notebook, text, fmt="md:myst")


def formatted(notebook: NotebookNode) -> NotebookNode:
    """Lay out the code as `make lint` requires."""
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", "chapter.ipynb"]
    text = subprocess.check_output(command, input=nbformat.writes(notebook), encoding="utf-8")
    return nbformat.reads(text, as_version=4)


def tidy(notebook: NotebookNode) -> None:
    """Keep only what is the same on every machine, so that a diff shows real changes."""
    notebook.metadata = from_dict(METADATA)
    seen: Counter[str] = Counter()
    in_solution = False
    for cell in notebook.cells:
        seen[cell.source] += 1
        cell.id = hashlib.sha256(f"{seen[cell.source]} {cell.source}".encode()).hexdigest()[:8]
        tags = cell.metadata.get("tags", [])
        cell.metadata = from_dict({"tags": tags} if tags else {})
        if "hide-input" in tags:  # the book reads the tag, and JupyterLab reads this
            cell.metadata.jupyter = {"source_hidden": True}
        if gates := re.findall(r"\{solution-(start|end)\}", cell.source):
            in_solution = gates[-1] == "start"
        elif in_solution:  # JupyterLab folds a solution's prose, but not its code
            cell.metadata.jupyter = {"source_hidden": True, "outputs_hidden": True}
        for output in cell.get("outputs", []):
            if "data" in output:
                output.data, output.metadata = {"text/plain": output.data["text/plain"]}, {}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.refresh", description=__doc__)
    parser.add_argument("chapters", nargs="*", type=Path, help="either half; all if none is named")
    paths = parser.parse_args().chapters or CHAPTERS.glob("[0-9]*.*")
    for path in sorted({path.with_suffix("") for path in paths}):
        print(f"Running {path.name}", flush=True)
        refresh(path)
    glossary.PAGE.write_text(glossary.page(), encoding="utf-8")


if __name__ == "__main__":
    main()
