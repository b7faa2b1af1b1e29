"""Throwaway Redis, Postgres and Fairgate processes on loopback, for tests and benchmarks."""

import os
import select
import shutil
import signal
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import httpx
import psycopg
import redis

# Test processes that run side by side draw from different ports.
_TEST_PROCESS = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_taken_ports = set()


def free_port():
    """Below the ephemeral range, so that no outgoing connection takes it while its server restarts."""
    while True:
        port = 20_000 + int.from_bytes(os.urandom(2)) % 3000 * 4 + _TEST_PROCESS % 4
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            if port not in _taken_ports:
                _taken_ports.add(port)
                return port


def eventually(check, timeout=60):
    """The first truthy result of `check`."""
    deadline = time.monotonic() + timeout
    while not (result := check()):
        assert time.monotonic() < deadline, f"still not true after {timeout} s: {check}"
        time.sleep(0.05)
    return result


def postgres_programs():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(found).parent if found else None


class Process:
    """A process group of our own, with a folder that goes when it does."""

    stop_signal = signal.SIGTERM
    user = None
    environment = None

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="fairgate-test-"))
        self.port = free_port()
        self.process = None

    def is_ready(self):
        return True

    def start(self, wait=True):
        with (self.folder / "log").open("ab") as log:
            options = {"user": self.user, "env": self.environment, "cwd": self.folder, "start_new_session": True}
            self.process = subprocess.Popen(self.command(), stdout=log, stderr=log, **options)
        return self.wait_until_ready() if wait else self

    def wait_until_ready(self):
        eventually(lambda: self.process.poll() is not None or self.is_ready(), timeout=180)
        assert self.process.poll() is None, self.log()
        return self

    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def kill(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.send_signal(self.stop_signal)
            try:
                self.process.wait(30)
            except subprocess.TimeoutExpired:
                self.kill()

    def __enter__(self):
        return self if self.process else self.start()

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)


class Redis(Process):
    def __init__(self, appendfsync="always", *options):
        super().__init__()
        self.appendfsync, self.options = appendfsync, options
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        durability = ["--save", "", "--appendonly", "yes", "--appendfsync", self.appendfsync]
        return ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), *durability, *self.options]

    def snapshot(self):
        with self.client() as client:
            client.save()
        return (self.folder / "dump.rdb").read_bytes()

    def restore(self, snapshot):
        """Crash, and come back with only this."""
        self.kill()
        self.options, usual = ("--appendonly", "no"), self.options
        (self.folder / "dump.rdb").write_bytes(snapshot)
        self.start()
        self.options = usual
        with self.client() as client:
            client.config_set("appendonly", "yes")
            eventually(lambda: not client.info("persistence")["aof_rewrite_in_progress"])

    @contextmanager
    def limited(self, spare_bytes):
        with self.client() as client:
            client.config_set("maxmemory", client.info("memory")["used_memory"] + spare_bytes)
            try:
                yield
            finally:
                client.config_set("maxmemory", 0)

    def follow(self, primary):
        with self.client() as client, primary.client() as other:
            other.config_set("repl-diskless-sync-delay", 0)
            client.replicaof("127.0.0.1", primary.port)
            eventually(lambda: client.info("replication")["master_link_status"] == "up")

    def lead(self):
        with self.client() as client:
            client.replicaof("NO", "ONE")

    def client(self):
        return redis.Redis.from_url(self.url, retry=None, protocol=2)

    def is_ready(self):
        with suppress(redis.RedisError), self.client() as client:
            return client.ping()


class Postgres(Process):
    stop_signal = signal.SIGINT
    user = "postgres" if os.geteuid() == 0 else None

    def __init__(self, *options):
        super().__init__()
        self.options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", *options]
        if self.user:
            shutil.chown(self.folder, self.user)
        initdb = [postgres_programs() / "initdb", "data", "-U", "fairgate", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run([*initdb, "--no-locale"], cwd=self.folder, user=self.user, check=True, capture_output=True)

    def command(self):
        return [postgres_programs() / "postgres", *self.options]

    def url(self, database="postgres"):
        return f"postgresql://fairgate@127.0.0.1:{self.port}/{database}"

    def new_database(self, template="template1"):
        name = f"test_{uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def is_ready(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True

    def _stop_all(self):
        """Backends have sessions of their own, so they get a signal one by one."""
        os.kill(self.process.pid, signal.SIGSTOP)
        children = [
            *map(int, subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True).stdout.split())
        ]
        for child in children:
            os.kill(child, signal.SIGSTOP)
        return children

    def kill(self):
        for child in (children := self._stop_all()):
            os.kill(child, signal.SIGKILL)
        super().kill()
        eventually(lambda: not any(is_running(child) for child in children))

    @contextmanager
    def paused(self):
        """It keeps its connections and takes new ones, but answers nothing."""
        children = self._stop_all()
        try:
            yield
        finally:
            for pid in (*children, self.process.pid):
                os.kill(pid, signal.SIGCONT)


class PgBouncer(Process):
    """In transaction mode, handing out its server connections in turn."""

    user = Postgres.user

    def __init__(self, postgres):
        super().__init__()
        (self.folder / "users").write_text('"fairgate" ""\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users\npool_mode = transaction\nserver_round_robin = 1\n"
        )
        if self.user:
            shutil.chown(self.folder, self.user)

    def command(self):
        return [pgbouncer_program(), "pgbouncer.ini"]

    def is_ready(self):
        return "process up" in self.log()


def pgbouncer_program():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


class Address(socketserver.ThreadingTCPServer):
    """A name that a failover moves: new connections go to `target`, and old ones stay where they are."""

    daemon_threads, block_on_close, request_queue_size = True, False, 128

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), None)
        self.target, self.url = target, f"redis://127.0.0.1:{self.server_address[1]}/0"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, caller, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.target.port)) as server:
            other = {caller: server, server: caller}
            for end in other:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (ready := select.select(other, [], [])[0][0]).recv(1 << 20):
                other[ready].sendall(data)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def is_running(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


def fairgate_environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("FAIRGATE_")}
    return inherited | {f"FAIRGATE_{name.upper()}": str(value) for name, value in settings.items()}


FAIRGATE = [sys.executable, "-m", "fairgate_cli"]


class Gateway(Process):
    def __init__(self, *arguments, **settings):
        super().__init__()
        self.arguments = arguments
        self.environment = fairgate_environment(**settings)
        self.url = f"http://127.0.0.1:{self.port}"

    def command(self):
        return [*FAIRGATE, "serve", "--port", str(self.port), *self.arguments]

    def is_ready(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/readyz", verify=False).is_success


class Worker(Gateway):
    def command(self):
        return [*FAIRGATE, "worker"]

    def is_ready(self):
        return "the worker is running" in self.log()


def run_fairgate(*arguments, before=(), **settings):
    command, environment = [*before, *FAIRGATE, *map(str, arguments)], fairgate_environment(**settings)
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
