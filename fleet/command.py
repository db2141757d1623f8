"""What the fleet's commands share: their common options, messages and exit statuses."""
import argparse
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import Callable, NoReturn

NAME = Path(sys.argv[0]).name


class Failure(Exception):
    """Its message names the operation, the object, the cause and any remedy."""


def notice(text: str) -> None:
    printable = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    print(f"{NAME}: {printable}", file=sys.stderr)


def find_analyzer() -> str:
    """The one that was built or installed beside this command, or else the one on PATH."""
    found = shutil.which("kiri-analyze", path=Path(sys.argv[0]).absolute().parent)
    return found or "kiri-analyze"


class ShowVersion(argparse.Action):
    def __call__(self, *_: object, **__: object) -> NoReturn:
        print(NAME, subprocess.check_output([find_analyzer(), "--version"], text=True).split()[-1])
        sys.exit(0)


class Parser(argparse.ArgumentParser):
    def __init__(self, operands: str, description: str) -> None:
        super().__init__(prog=NAME, usage=f"%(prog)s [OPTION...] {operands}".strip(),
                         description=description, allow_abbrev=False)
        self.add_argument("--version", action=ShowVersion, nargs=0, help="show the version")
        url = os.environ.get("KIRI_CLICKHOUSE") or None
        self.add_argument("--url", default=url, required=url is None,
                          help="http[s]://[USER:PASSWORD@]HOST:PORT[/DATABASE]; by default "
                          "$KIRI_CLICKHOUSE, and the database kiri")

    def format_help(self) -> str:
        return super().format_help().replace("usage:", "Usage:").replace("options:", "Options:")

    def error(self, message: str) -> NoReturn:
        if message.endswith("required: --url"):
            message = "name the ClickHouse server with --url, or in KIRI_CLICKHOUSE"
        notice(f"{message} (see {NAME} --help)")
        sys.exit(2)


def run(main: Callable[[], bool]) -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        sys.exit(0 if main() else 1)
    except (Failure, OSError) as failure:
        notice(str(failure))
        sys.exit(1)
