import csv
import gzip
import json
import os
import socket
import struct
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("AIRSUM", str(ROOT / "build" / "airsum"))
PACKAGE = Path(PROGRAM).parent / "python"


def pytest_configure(config):
    config.addinivalue_line("markers", "heavy: too slow or too large for a sanitized build")
    config.addinivalue_line("markers", "threads: also runs under the thread sanitizer")


def pytest_runtest_setup(item):
    if item.get_closest_marker("heavy") and os.environ.get("AIRSUM_SANITIZE"):
        pytest.skip("runs in the plain build")


class CommandResult:
    """The result and output directory of a command that has exited."""

    def __init__(self, process, directory):
        self.exit_code = process.returncode
        self.stdout = process.stdout
        self.stderr = process.stderr
        self.directory = directory

    @property
    def summary(self):
        return json.loads((self.directory / "summary.json").read_text())

    @property
    def warnings(self):
        """Maps each warning code to its concatenated messages."""
        messages = {}
        for warning in self.summary["warnings"]:
            messages[warning["code"]] = messages.get(warning["code"], "") + warning["message"]
        return messages

    def read_files(self):
        """Maps each file name to its bytes, with the directory name removed from the report."""
        title = f'"title":"{self.directory.name}"'.encode()
        return {
            path.name: path.read_bytes().replace(title, b"") for path in self.directory.iterdir()}

    def read_table(self, name="rounds.csv"):
        with open(self.directory / name, newline="") as file:
            return list(csv.DictReader(file))

    def read_column(self, key, name="rounds.csv"):
        return np.array([float(row[key] or "nan") for row in self.read_table(name)])


def wait_until(condition, describe_expectation):
    """Polls `condition`. The timeout only prevents a failing test from hanging."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, f"timed out waiting for {describe_expectation()}"
        time.sleep(0.02)


class BackgroundProcess(CommandResult):
    """A command that runs in the background."""

    def __init__(self, command, working_directory, directory):
        self.directory = directory
        self.log_path = directory.with_name(f"{directory.name}-{time.monotonic_ns()}.log")
        with open(self.log_path, "w") as log:
            self.process = subprocess.Popen(command, cwd=working_directory, stdout=log, stderr=log)

    @property
    def stderr(self):
        return self.log_path.read_text()

    def read_rows(self):
        if not (self.directory / "rounds.csv").exists():
            return []
        return [row for row in self.read_table() if row["lead_s"] is not None]

    def wait_until(self, condition, describe_expectation):
        def is_met():
            has_exited = self.process.poll() is not None
            assert condition() or not has_exited, self.stderr
            return condition()

        wait_until(is_met, lambda: f"{describe_expectation} in: {self.stderr}")
        return self

    def wait_for_text(self, text):
        return self.wait_until(lambda: text in self.stderr, text)

    def wait_for_rounds(self, count, senders=None):
        """Waits for `count` further rounds, each with `senders` senders if that is given."""
        before = len(self.read_rows())
        return self.wait_until(
            lambda: count <= sum(senders in (None, int(row["senders"]))
                                 for row in self.read_rows()[before:]), "the rounds")

    def wait_for_exit(self, exit_code=0, signal=None):
        if signal:
            self.process.send_signal(signal)
        assert self.process.wait(120) == exit_code, self.stderr
        return self


def format_set_options(settings):
    return [f"--set={key.replace('__', '.')}={value}" for key, value in settings.items()]


class Airsum:
    """Runs the program in a temporary directory. `__` in a setting's name stands for a dot."""

    program = PROGRAM
    root = ROOT

    def __init__(self, working_directory):
        self.working_directory = working_directory
        self.run_count = 0
        self.background_processes = []
        self.air_name = f"test-{os.getpid()}"

    def run_command(self, *arguments, exit_code=0, directory=None):
        process = subprocess.run([PROGRAM, *map(str, arguments)], cwd=self.working_directory,
                                 text=True, errors="replace", capture_output=True)
        assert exit_code is None or process.returncode == exit_code, process.stderr
        return CommandResult(process, directory)

    def __call__(self, *arguments, exit_code=0, directory=None, **settings):
        directory = directory or self.make_output_path()
        return self.run_command(*arguments, *format_set_options(settings), "--out", directory,
                                exit_code=exit_code, directory=directory)

    def make_output_path(self):
        self.run_count += 1
        return self.working_directory / f"run{self.run_count}"

    def start(self, *arguments, directory=None, program=(PROGRAM,), **settings):
        """Starts a background process with an emulator name and backhaul unique to this test."""
        directory = directory or self.make_output_path()
        settings = {
            "emulator__air": self.air_name, "backhaul__address": "ipc://backhaul", **settings}
        command = [*program, *arguments, *format_set_options(settings), "--out", directory]
        self.background_processes.append(
            BackgroundProcess(list(map(str, command)), self.working_directory, directory))
        return self.background_processes[-1]

    def stop_all(self):
        for background in self.background_processes:
            background.process.terminate()
        for background in self.background_processes:
            try:
                background.process.wait(30)
            finally:
                background.process.kill()

    def run_example(self, name, **settings):
        return self("run", ROOT / "examples" / f"{name}.toml", **settings)

    def aggregate(self, rows=None, **settings):
        if rows is not None:
            np.save(self.working_directory / "x.npy", rows)
        settings = {"channel__snr_db": 20, "channel__fading": "none", **settings}
        run = self("aggregate", "--input", "x.npy", "--output", "mean.npy", **settings)
        if run.exit_code == 0:
            run.mean = np.load(self.working_directory / "mean.npy")
        return run


@pytest.fixture
def airsum(tmp_path):
    airsum = Airsum(tmp_path)
    yield airsum
    airsum.stop_all()


@pytest.fixture
def unshare():
    """Returns a function that makes the command prefix for running in new namespaces."""
    def make_prefix(flags):
        command = ["unshare", flags] if os.geteuid() == 0 else ["unshare", "-r", flags]
        if subprocess.run([*command, "true"], capture_output=True).returncode != 0:
            pytest.skip("this host allows no namespaces")
        return command
    return make_prefix


@pytest.fixture
def uhd_settings():
    """A small trial on virtual USRPs, with a long lead time so that a busy host is rarely late."""
    return {"link": "uhd", "devices": 2, "rounds": 20, "threads": 1, "task__features": 600,
            "task__samples": 600, "task__batch": 10, "task__evaluate_every": 1000,
            "task__weights": "equal", "optimizer__rate": 1e-5, "channel__snr_db": 20,
            "channel__fading": "none", "phy__sample_rate": 5e5, "radio__lead_ms": 8,
            "check__retries": 6}


@pytest.fixture
def rng():
    return np.random.default_rng(2)


class DistributedTestbed:
    def __init__(self, airsum, **settings):
        self.airsum = airsum
        self.settings = {"rounds": 100_000, "backhaul__measure": True, **settings}
        self.emulator = airsum.start("air", **self.settings).wait_for_text("is running")

    def start_server(self, *arguments, **settings):
        return self.airsum.start("server", *arguments, **{**self.settings, **settings})

    def start_device(self, device_id, **settings):
        return self.airsum.start("device", f"--id={device_id}", **{**self.settings, **settings})


@pytest.fixture
def make_testbed(airsum, uhd_settings):
    del uhd_settings["rounds"]
    return lambda **settings: DistributedTestbed(airsum, **{**uhd_settings, **settings})


def find_free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"tcp://127.0.0.1:{listener.getsockname()[1]}"


def write_idx(directory, name, array):
    directory.mkdir(exist_ok=True)
    header = struct.pack(f">I{array.ndim}I", 0x800 + array.ndim, *array.shape)
    (directory / f"{name}-ubyte.gz").write_bytes(
        gzip.compress(header + array.astype(np.uint8).tobytes()))


@pytest.fixture
def torch(airsum):
    if not (Path(airsum.program).parent / "drivers" / "airsum-torch.so").exists():
        pytest.skip("built without libtorch")
    return pytest.importorskip("torch")
