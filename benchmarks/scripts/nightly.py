"""Makes a history: one `lakemint run` for each date, in one process. usage: nightly.py PIPELINE LAKE DATE..."""

import os
import sys

from typer.testing import CliRunner

from lakemint.cli import app

pipeline, lake, *days = sys.argv[1:]
for day in days:
    result = CliRunner().invoke(app, ["run", pipeline, "--lake", lake, "--date", day])
    if result.exit_code:
        print(day, result.output, repr(result.exception), flush=True)
        os._exit(result.exit_code)
os._exit(0)  # as the command line does: Sail's threads can deadlock with the interpreter's shutdown
