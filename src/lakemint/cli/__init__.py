"""The command line. Commands import what they need when they run, so that `--help` stays quick."""

import gc
import io
import os
import sys

from lakemint.cli import deploy, erase, inspect, lineage, maintain, mend, project, provision, run, up
from lakemint.cli.app import app
from lakemint.tuning import tune_process

__all__ = [
    "app",
    "deploy",
    "erase",
    "inspect",
    "lineage",
    "main",
    "maintain",
    "mend",
    "project",
    "provision",
    "run",
    "up",
]

_PANELS = ["Start", "Load", "Inspect", "Mend", "Operate"]
app.registered_commands.sort(key=lambda command: _PANELS.index(str(command.rich_help_panel)))


def main() -> None:
    tune_process()
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # looking for them reads every installed package's metadata
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except SystemExit as stop:
        if "pysail" not in sys.modules:
            gc.freeze()  # or else the shutdown searches every object for cycles, several times
            raise
        # Everything is written by now, and Sail's threads can deadlock with the interpreter's shutdown.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(int(stop.code or 0))
