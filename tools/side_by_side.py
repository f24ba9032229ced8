"""A Sphinx extension that runs the notebooks side by side, and leaves them in MyST-NB's cache.

The cache is emptied first, or it would go on showing old results after a change to the package.
A notebook that fails is left out, so MyST-NB runs it again and reports the error.
The tests name a folder, `MLBOOK_ALREADY_RUN`, of the notebooks that nbval has just run.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import joblib
import nbformat
from jupyter_cache import get_cache
from jupyter_cache.base import CacheBundleIn
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from sphinx.util.display import status_iterator

MOST_KERNELS = 4


def run_notebooks(app: Any, env: Any, pages: list[str]) -> None:
    cache = get_cache(env.mystnb_config.execution_cache_path)
    cache.clear_cache()

    def run(path: Path) -> CacheBundleIn | None:
        folder = os.environ.get("MLBOOK_ALREADY_RUN")
        if folder and (done := Path(folder, path.name)).exists():
            return CacheBundleIn(nbformat.read(done, as_version=4), str(path))
        notebook = nbformat.read(path, as_version=4)
        try:
            NotebookClient(
                notebook,
                timeout=env.mystnb_config.execution_timeout,
                coalesce_streams=True,  # or a line that is sent in two pieces is shown as two
                record_timing=False,  # or the cache would not know the notebook again
            ).execute(cwd=path.parent)
        except CellExecutionError:
            return None
        return CacheBundleIn(notebook, str(path))

    paths = [path for page in pages if (path := Path(env.doc2path(page))).suffix == ".ipynb"]
    names = status_iterator([path.stem for path in paths], "running... ", length=len(paths))
    with ThreadPoolExecutor(min(joblib.cpu_count(), MOST_KERNELS)) as pool:
        for _, bundle in zip(names, pool.map(run, paths), strict=True):
            if bundle:
                cache.cache_notebook_bundle(bundle, check_validity=False, overwrite=True)


def setup(app: Any) -> dict[str, bool]:
    app.connect("env-before-read-docs", run_notebooks)
    return {"parallel_read_safe": True}
