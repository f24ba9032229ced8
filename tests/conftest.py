import os
import subprocess
import sys

import pytest
from hypothesis import settings

# Seeded, so that a failure repeats; no deadline, because a first call compiles.
settings.register_profile("mlbook", derandomize=True, deadline=None, database=None)
settings.load_profile("mlbook")


@pytest.fixture
def run_python():
    """Run a program in a fresh interpreter, and return what it printed."""

    def run(program, **environment):
        done = subprocess.run(
            [sys.executable, "-c", program],
            env={**os.environ, **environment},
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def eager_threads(monkeypatch):
    """Share out even the smallest work."""
    monkeypatch.setattr("mlbook._threads._WORTH_THREADS", 0)
