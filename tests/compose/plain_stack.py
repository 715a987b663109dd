"""Runs a compose file's services as plain processes, in the order and with the health checks that it gives.

Host names become loopback, ports become free ones, and volumes become folders. Commands and variables are otherwise
the file's own. For PostgreSQL and Kafka, which have no command there, this does what their images' entry points do.
"""

import getpass
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from azurite_server import _installed as azurite_program
from database_servers import postgres_programs
from kafka_server import fetch_jars
from servers import QUICK_JVM, free_port, require, wait_until
from sftp_server import _AS_NOBODY
from spark_cluster import PROGRAMS

PORTS = (2222, 5432, 5433, 7077, 8080, 8081, 8082, 9092, 9093, 9094, 10000)


class PlainStack(ExitStack):
    def __init__(self, services, folder):
        super().__init__()
        require(postgres_programs(), "needs PostgreSQL: apt-get install postgresql")
        require(Path("/usr/sbin/sshd").exists(), "needs sshd: apt-get install openssh-server")
        require(shutil.which("curl"), "needs curl: apt-get install curl")
        self.folder, self.processes, self._healthy = folder, {}, set()
        self.ports = dict(zip(PORTS, _free_ports(len(PORTS)), strict=True))
        self._hides_root = os.getuid() == 0 and not Path("/run/sshd").is_dir()
        self.services = {name: self._on_loopback(service, services) for name, service in services.items()}

    def url(self, port):
        return f"http://127.0.0.1:{self.ports[port]}"

    def up(self, *names):
        """As `up --wait`."""
        for name in names:
            self._start(name)
        for name in names:
            self._await(name)

    def down(self, *names):
        for name in names:
            _end(self.processes[name])

    def exec(self, name, *command):
        return subprocess.run(command, env=self.variables(name), cwd=self.folder, capture_output=True, text=True)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def variables(self, name):
        own = {k: v for k, v in os.environ.items() if not k.startswith(("AIRFLOW", "LAKEMINT", "SPARK", "PG", "KAFKA"))}
        path = os.pathsep.join(map(str, [PROGRAMS, azurite_program().parent, postgres_programs(), own["PATH"]]))
        return own | {"PATH": path, "JAVA_TOOL_OPTIONS": QUICK_JVM} | self.services[name]["environment"]

    def _on_loopback(self, service, names):
        words = dict.fromkeys(names, "127.0.0.1") | {str(old): str(new) for old, new in self.ports.items()}
        for volume in service.get("volumes", ()):
            words[volume["target"]] = str(self.folder / volume["source"])  # a bind's source is absolute
            assert volume["type"] == "volume" or Path(volume["source"]).is_dir()
            Path(words[volume["target"]]).mkdir(exist_ok=True)
        pattern = re.compile(rf"(?<![\w.-])({'|'.join(map(re.escape, words))})(?![\w-])")
        parts = {"environment": {}} | {k: service[k] for k in ("command", "environment", "healthcheck") if k in service}
        text = pattern.sub(lambda found: words[found[1]], json.dumps(parts))
        user = "nobody" if self._hides_root else getpass.getuser()
        return service | json.loads(text.replace(r"\"login\": \"lakemint\"", rf"\"login\": \"{user}\""))

    def _start(self, name):
        if name in self.processes:
            return
        service, options = self.services[name], {"cwd": self.folder}
        self.up(*service.get("depends_on", ()))
        if service.get("image", "").startswith("postgres:"):
            command, options = self._postgres(service["environment"])
        elif service.get("image", "").startswith("apache/kafka:"):
            command = self._kafka(service["environment"])
        else:
            command = [*(_AS_NOBODY if self._hides_root and "sftp" in name else ()), *service["command"]]
        with (self.folder / f"{name}.log").open("wb") as log:
            self.processes[name] = subprocess.Popen(
                command, env=self.variables(name), stdout=log, stderr=log, **options
            )
        self.callback(_end, self.processes[name])

    def _await(self, name):
        process, check = self.processes[name], self.services[name].get("healthcheck")

        def is_healthy():
            assert process.poll() is None, self.log(name)[-5000:]
            kind, *command = check["test"]
            if self.exec(name, *(["sh", "-c"] if kind == "CMD-SHELL" else []), *command).returncode == 0:
                return True
            time.sleep(3 if command[0] == "airflow" else 0)  # that check is itself a costly process
            return False

        if not check:
            assert process.wait() == 0, self.log(name)[-5000:]
        elif name not in self._healthy:
            wait_until(is_healthy, lambda: self.log(name)[-5000:])
            self._healthy.add(name)

    def _postgres(self, settings):
        folder, user = Path(self.enter_context(tempfile.TemporaryDirectory())), settings["POSTGRES_USER"]
        options = {"cwd": folder} | ({"user": "nobody"} if os.getuid() == 0 else {})
        shutil.chown(folder, options.get("user", os.getuid()))
        (folder / "password").write_text(settings["POSTGRES_PASSWORD"])
        setup = ["-D", "data", "-U", user, "-A", "scram-sha-256", "--pwfile", "password", "-E", "UTF8", "--no-sync"]
        subprocess.run([postgres_programs() / "initdb", *setup], check=True, capture_output=True, **options)
        postgres = [postgres_programs() / "postgres", "-D", "data"]
        single = [postgres[0], "--single", *postgres[1:], "postgres"]
        subprocess.run(single, input=f"CREATE DATABASE {user}\n", text=True, check=True, capture_output=True, **options)
        return [*postgres, "-h", "127.0.0.1", "-k", "", "-F"], options

    def _kafka(self, settings):
        properties = {k[6:].lower().replace("_", "."): v for k, v in settings.items() if k != "KAFKA_HEAP_OPTS"}
        file = self.folder / "server.properties"
        file.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
        java = ["java", settings["KAFKA_HEAP_OPTS"], *QUICK_JVM.split(), "-cp", f"{fetch_jars()}/*"]
        storage = ["kafka.tools.StorageTool", "format", "-t", "bGFrZW1pbnQtdGVzdHMtMQ", "-c", file]
        subprocess.run([*java, *storage], check=True, capture_output=True)
        return [*java, "kafka.Kafka", file]


def _free_ports(count):
    ports = set()
    while len(ports) < count:
        ports.add(free_port())
    return ports


def _end(process):
    """With all that it started: Airflow's tasks have process groups of their own."""
    if process.poll() is None:
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(2)
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()
