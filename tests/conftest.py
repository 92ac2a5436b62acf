"""Fixtures that every test may use."""

from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from lrsplice.cli.main import main
from lrsplice.runtime import processes

pytest_plugins = ["analysed_folder", "short_library"]

settings.register_profile(
    "quick", derandomize=True, max_examples=50, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--spawn", action="store_true", help="start workers as on macOS, without fork")


def pytest_configure(config):
    if config.getoption("--spawn"):
        processes.START_METHOD = "spawn"


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and reference results that may lie beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the real data in ../shared, which is not part of the repository")
    return folder


@pytest.fixture(scope="session")
def cli():
    """`cli("discover", reads, "-o", out)` runs the command in-process and returns click's Result.

    An exception that the command does not turn into a message fails the test with its traceback.
    """

    def run(*arguments):
        return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)

    return run
