"""Runs a page's `bash` blocks in one shell, and fails unless they print what its `text` blocks show.

It needs only the standard library, so that `.ci/check-install` can run it where only the `server` extra is installed.
"""

import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def printed_by(script):
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        ports = {"8000": str(one.getsockname()[1]), "8001": str(other.getsockname()[1])}

    def on_free_ports(text):
        return re.sub(r"\b800[01]\b", lambda port: ports[port[0]], text)

    with tempfile.TemporaryDirectory() as folder:
        (examples := Path(folder, "docs/examples")).mkdir(parents=True)
        for file in (DOCS / "examples").glob("*.py"):
            (examples / file.name).write_text(on_free_ports(file.read_text()))
        environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        with (output := Path(folder, "output")).open("w") as file:
            options = {"cwd": folder, "env": environment, "stdout": file, "stderr": file, "start_new_session": True}
            shell = subprocess.Popen(["bash", "-ec", f"{on_free_ports(script)}wait"], **options)
        with suppress(subprocess.TimeoutExpired):
            shell.wait(300)
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        assert shell.wait() == 0, output.read_text()
        return output.read_text()


def without_figures(text):
    return re.sub(r"0\.\d+|[1-9][\d,]*", "N", text)


def check(page):
    blocks = re.findall(r"```(.*)\n((?s:.*?))```", (DOCS / page).read_text())
    printed = printed_by("".join(block for kind, block in blocks if kind == "bash"))
    for kind, block in blocks:
        seen = without_figures if kind == "text varies" else str
        for line in block.splitlines() if kind.startswith("text") else ():
            assert seen(line.strip()) in seen(printed), f"{printed}\n{page} shows, and did not print: {line}"


if __name__ == "__main__":
    check("tutorial.md")
    print("The tutorial prints what it shows.")
