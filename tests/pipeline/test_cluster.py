"""A real scheduler and two workers on loopback, which start in another folder than the run."""

import json
import os
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from processes import wait_for

from lrsplice.io.fasta_index import log as some_log
from lrsplice.io.reference import read_transcripts
from lrsplice.pipeline.example import example_folder
from lrsplice.runtime.errors import InputError
from lrsplice.runtime.executor import Executor, cluster

distributed = pytest.importorskip("distributed")


@contextmanager
def dask(folder, *arguments):
    command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--scheduler-file", "dask.json"]
    command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "DASK_TEMPORARY_DIRECTORY": str(folder)}
    with subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    with ExitStack() as stack:
        stack.enter_context(dask(folder, "scheduler", "--port", "0"))
        worker = "worker", "--nthreads", "1", "--no-nanny", "--memory-limit", "0"
        workers = [stack.enter_context(dask(folder, *worker)) for _ in range(2)]
        client = stack.enter_context(distributed.Client(scheduler_file=folder / "dask.json", set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield folder / "dask.json", workers, client


def test_workers_read_relative_paths_and_send_back_warnings_and_errors(servers, monkeypatch, caplog):
    monkeypatch.chdir(example_folder())
    with cluster(servers[0]):
        assert list(Executor().map(read_transcripts, [Path("truth.gtf")])) == [read_transcripts("truth.gtf")]
        list(Executor().map(some_log.warning, ["first", "second"]))
        with pytest.raises(InputError, match="none.gtf"):
            list(Executor().map(read_transcripts, [Path("none.gtf")]))
    assert caplog.messages[-2:] == ["first", "second"]


def test_results_equal_the_local_ones_though_a_worker_is_killed(servers, project, cli):
    file, workers, client = servers
    addresses = {pid: address for address, pid in client.run(os.getpid).items()}

    def kill_one_at_work():
        wait_for(Path("remote/discovery/alignments/control1.bam").exists)
        wait_for(lambda: client.processing()[addresses[workers[0].pid]])
        workers[0].kill()

    killer = threading.Thread(target=kill_one_at_work, daemon=True)
    killer.start()
    address = json.loads(file.read_text())["address"]
    result = cli("run", "data/samples.tsv", "--genome", "data/genome.fa", "-o", "remote", "--scheduler", address)
    assert result.exit_code == 0 and "which has 2 worker(s)" in result.stderr, result.stderr
    assert workers[0].poll() is not None and len(client.nthreads()) == 1
    loaded = client.run(eval, "list(__import__('sys').modules)").popitem()[1]
    assert {"mappy", "lrsplice.discover.bundle", "lrsplice.shortreads.sources", "lrsplice.stats.usage"} <= set(loaded)
    assert project.differences("remote") == []


def test_a_scheduler_file_that_is_not_there(cli, tmp_path):
    result = cli("demo", "-o", tmp_path / "out", "--scheduler", tmp_path / "none.json")
    assert result.exit_code == 1 and "Start dask scheduler" in result.stderr and not (tmp_path / "out").exists()
