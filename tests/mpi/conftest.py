import os
import subprocess
from pathlib import Path

import pytest

LAUNCHER = Path(__file__).resolve().parents[2] / "scripts" / "ranks.sh"


@pytest.fixture
def launch(build, tmp_path, monkeypatch):
    """Runs ranks in an empty folder, where the test runs too, and checks their exit status."""
    if not (build / "bin" / "mezzo-mpi").exists():
        pytest.skip("this build has no MPI")
    monkeypatch.chdir(tmp_path)

    def run(ranks, *command, status=0, **variables):
        done = subprocess.run(
            [LAUNCHER, str(ranks), *command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
            env=os.environ | variables,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run
