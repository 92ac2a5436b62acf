"""Check that the last commit installs and runs as users get it: as a wheel, as an sdist and from its git URL.

Each is installed in an empty environment outside the checkout, and must find the example's planted switch.

    python scripts/check_install.py [--python python3.14] [wheel] [sdist] [git]
"""

import argparse
import csv
import os
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
FORMS = "wheel", "sdist", "git"
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def call(*command: object, cwd: Path) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"Failed: {' '.join(words)}\n{done.stdout}{done.stderr}")
    return done.stdout


def new_environment(python: str, folder: Path, requirement: object) -> Path:
    """Its folder of programs."""
    folder.mkdir()
    call(python, "-m", "venv", "venv", cwd=folder)
    call(folder / "venv/bin/pip", "install", "--quiet", "--no-compile", requirement, cwd=folder)
    return folder / "venv/bin"


def expect(form: str, held: set[str], wanted: set[str]) -> None:
    if held != wanted:
        sys.exit(f"The {form} lacks {sorted(wanted - held)}, and should not hold {sorted(held - wanted)}.")
    print(f"{form}: holds the {len(held)} files that it should, and no other", flush=True)


def check_wheel(wheel: Path, tracked: list[str]) -> None:
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if ".dist-info/" not in name and not name.endswith("/")]
    held = {f"{name.partition('.')[0]}.so" if name.endswith(".so") else name for name in names}
    package = {name for name in tracked if name.startswith("lrsplice/")}
    kernels = {name.replace(".pyx", ".so") for name in package if name.endswith(".pyx")}
    example = {name.replace("data/", "lrsplice/example/", 1) for name in tracked if name.startswith("data/")}
    expect("wheel", held, package | kernels | example)


def check_sdist(sdist: Path, tracked: list[str]) -> None:
    with tarfile.open(sdist) as archive:
        names = [member.name.partition("/")[2] for member in archive if member.isfile()]
    held = {name for name in names if ".egg-info/" not in name} - {"PKG-INFO", "setup.cfg"}
    expect("sdist", held, {name for name in tracked if not name.startswith(".")})


def check_demo(form: str, programs: Path, folder: Path) -> None:
    started = time.monotonic()
    call(programs / "lrsplice", "demo", "--threads", 2, "-o", "demo", cwd=folder)
    seconds = time.monotonic() - started
    with open(folder / "demo/results/short_isoform.switches.tsv") as table:
        switches = list(csv.DictReader(table, delimiter="\t"))
    if len(switches) != 1 or not (folder / "demo/report.html").is_file():
        sys.exit(f"From the {form}, the demo gave no report, or {len(switches)} switches for the one that is planted.")
    version = call(programs / "python", "--version", cwd=folder).strip()
    print(f"{form}: the demo finds its switch in {seconds:.0f} s on {version}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("forms", nargs="*", help=f"any of {', '.join(FORMS)}; by default all")
    parser.add_argument("--python", default=sys.executable, help="the interpreter to build and install with")
    arguments = parser.parse_args()
    if unknown := set(arguments.forms) - set(FORMS):
        parser.error(f"unknown form: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory(prefix="lrsplice-install-") as name:
        work = Path(name)
        clone = work / "clone"
        call("git", "clone", "--quiet", CHECKOUT, clone, cwd=work)
        tracked = call("git", "ls-files", cwd=clone).splitlines()
        builder = new_environment(arguments.python, work / "builder", "build")
        for form in arguments.forms or FORMS:
            requirement: object = f"git+{clone.as_uri()}"
            if form != "git":
                call("git", "clean", "-fdx", cwd=clone)
                call(builder / "python", "-m", "build", f"--{form}", "--outdir", work / f"{form}-file", clone, cwd=work)
                (requirement,) = (work / f"{form}-file").iterdir()
                (check_wheel if form == "wheel" else check_sdist)(requirement, tracked)
            check_demo(form, new_environment(arguments.python, work / form, requirement), work / form)


if __name__ == "__main__":
    main()
