import subprocess

import pytest


@pytest.fixture
def mezzo(build, tmp_path, monkeypatch):
    """Runs the command in an empty folder, where the test runs too, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0, **options):
        done = subprocess.run(
            [build / "bin" / "mezzo", *arguments],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=120,
            **options,
        )
        assert done.returncode == status, done.stderr
        return done

    return run
