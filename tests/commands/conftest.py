import sys

import pytest

from fairgate_cli import main
from tests.support.gateway import SAMPLE


@pytest.fixture
def fairgate(monkeypatch, capsys, tmp_path, embedder):
    """Runs the command in this process and in an empty folder. Returns its exit code and all that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fairgate.targets.embedder.SentenceEmbedder", lambda _, **options: embedder)
    SAMPLE.cut(30, 40).save(tmp_path / "sample")

    def run(line, *more):
        monkeypatch.setattr(sys, "argv", ["fairgate", *line.split(), *map(str, more)])
        with pytest.raises(SystemExit) as stopped:
            main.main()
        return stopped.value.code, "".join(capsys.readouterr())

    return run
