"""What the tokenizer's scripts share. They run from the source tree or from an installed copy."""
import argparse
import os
import re
import shutil
import sys
from pathlib import Path
from typing import Callable

# `make install` fills this in, and puts the scripts in PREFIX/share/kiri/scripts.
INSTALLED_VERSION = "@VERSION@"
INSTALLED = not INSTALLED_VERSION.startswith("@")
HERE = Path(__file__).resolve().parent
NAME = Path(sys.argv[0]).name


class Failure(Exception):
    """Ends a script with a message that names the cause and any remedy."""


def version() -> str:
    if INSTALLED:
        return INSTALLED_VERSION
    return str(re.findall(r"^VERSION := (\S+)", (HERE.parent / "Makefile").read_text(), re.M)[0])


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--version", action="version", version=f"%(prog)s {version()}")
    return parser


def cache_folder() -> Path:
    return Path(os.environ.get("KIRI_CACHE") or Path.home() / ".cache" / "kiri")


def program(name: str) -> str:
    """One of Kiri's programs: the copy that goes with these scripts, or else one on the PATH."""
    prefix = HERE.parents[2] if INSTALLED else os.environ.get("KIRI_BUILD", HERE.parent / "build")
    found = shutil.which(name, path=Path(prefix, "bin")) or shutil.which(name)
    if not found:
        raise Failure(f"cannot find {name}; run `make` first")
    return found


def say(text: str) -> None:
    print(f"{NAME}: {text}", file=sys.stderr)


def run_script(main: Callable[[], None]) -> None:
    try:
        main()
    except (Failure, OSError) as error:
        say(str(error))
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
