"""A throw-away PostgreSQL and Redis, on loopback."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.support.programs import free_port, is_listening, require, wait_until


class Postgres:
    def __init__(self):
        initdb = require("initdb")
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="craft-postgres-"))
        # PostgreSQL refuses to run as root.
        self._as_user = {"user": "nobody", "cwd": self.folder} if os.geteuid() == 0 else {}
        if self._as_user:
            shutil.chown(self.folder, "nobody")
        arguments = [
            "-D",
            self.folder / "data",
            "-U",
            "craft",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--locale=C.UTF-8",
            "-N",
        ]
        subprocess.run([initdb, *arguments], check=True, capture_output=True, **self._as_user)
        self._names = (f"craft_{number}" for number in itertools.count())
        self.start()

    def start(self):
        arguments = [
            "-D",
            self.folder / "data",
            "-h",
            "127.0.0.1",
            "-p",
            str(self.port),
            "-k",
            "",
            "-N",
            "300",
        ]
        self.process = subprocess.Popen(
            [require("postgres"), *arguments], stderr=subprocess.DEVNULL, **self._as_user
        )
        wait_until(self._answers, "PostgreSQL")

    def stop(self):
        """In immediate mode, as in a crash."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, database):
        return f"postgres://craft@127.0.0.1:{self.port}/{database}"

    def new_database(self, template="template1"):
        """Returns its URL."""
        name = next(self._names)
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def _answers(self):
        try:
            psycopg.connect(self.url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True


class Redis:
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        arguments = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen([require("redis-server"), *arguments], stdout=subprocess.DEVNULL)
        wait_until(lambda: is_listening(self.port), "Redis")

    def stop(self):
        self.process.kill()
        self.process.wait()

    close = stop
