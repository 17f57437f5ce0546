"""Real-time trials on hosts that stall, compute for long, or have a slow network."""

import contextlib
import signal
import socket
import threading
import time

import numpy as np
import pytest
from conftest import find_free_address, wait_until


def get_column(rows, key):
    return np.array([float(row[key]) for row in rows])


def test_the_lead_recovers_after_stalls(airsum, uhd_settings, rng):
    """The long host lead keeps a busy host's own latency small by comparison."""
    run = airsum.start("run", **{**uhd_settings, "rounds": 100_000, "radio__lead_ms": "auto",
                                 "emulator__host_lead_ms": 8}).wait_for_rounds(60)
    lead_before = np.median(get_column(run.read_rows()[-20:], "lead_s"))
    stall_count = 0
    while stall_count < 10 or sum("late" in row["damage"] for row in run.read_rows()[60:]) < 4:
        stall_count += 1
        assert stall_count < 100, "the stalls made no burst late"
        time.sleep(rng.uniform(0, 0.05))  # A stall between two rounds has no effect
        run.process.send_signal(signal.SIGSTOP)
        time.sleep(0.05)  # Much longer overflows the radio, which is then not reported as late
        run.process.send_signal(signal.SIGCONT)
        run.wait_for_rounds(2)
    first = len(run.read_rows())
    run.wait_until(lambda: get_column(run.read_rows()[first:], "air_time_s").sum() > 3,
                   "3 s of air time")
    assert get_column(run.read_rows()[first:], "lead_s").min() < 1.5 * lead_before
    assert run.wait_for_rounds(3, senders=2).wait_for_exit(
        1, signal.SIGINT).summary["status"] == "interrupted"


def test_a_device_stays_connected_however_long_it_computes(make_testbed):
    """Its gradient takes many times backhaul.wait_s, and is cancelled by the signal."""
    testbed = make_testbed(devices=1, task__local_steps=100_000, task__batch=100_000,
                           optimizer__rate=1e-9, backhaul__timeout_s=2, backhaul__wait_s=1,
                           backhaul__address=find_free_address())
    device = testbed.start_device(1, backhaul__wait_s=60).wait_for_text("is ready")
    server = testbed.start_server().wait_for_text("device 1 joined")
    time.sleep(10)  # Longer than 64 pings and a heartbeat timeout
    assert server.process.poll() is None and "device 1 left" not in server.stderr
    assert "still computing" in server.stderr
    server.wait_for_exit(1, signal.SIGTERM)
    device.wait_for_exit(0, signal.SIGTERM)


def test_a_device_that_is_busy_when_the_server_ends_still_gets_its_stop(make_testbed):
    testbed = make_testbed(devices=1, task__local_steps=3000, task__batch=1000,
                           optimizer__rate=1e-9)
    device = testbed.start_device(1, backhaul__wait_s=10).wait_for_text("is ready")
    testbed.start_server().wait_for_text("device 1 joined").wait_for_exit(1, signal.SIGINT)
    assert "took part" in device.wait_for_exit().stderr


@contextlib.contextmanager
def run_slow_proxy(target_address, bytes_per_second):
    """Yields the address of a TCP proxy on loopback with a limited rate."""
    def forward(source, sink):
        with contextlib.suppress(OSError), source, sink:
            while data := source.recv(4096):
                sink.sendall(data)
                if len(data) == 4096:
                    time.sleep(len(data) / bytes_per_second)

    def accept(listener):
        with contextlib.suppress(OSError):
            while True:
                client = listener.accept()[0]
                server = socket.create_connection(("127.0.0.1", int(target_address.split(":")[2])))
                for source, sink in ((client, server), (server, client)):
                    source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=forward, args=(source, sink), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, args=(listener,), daemon=True).start()
        yield f"tcp://127.0.0.1:{listener.getsockname()[1]}"


@pytest.mark.parametrize("has_key", [False, True])
def test_a_model_may_take_longer_than_the_heartbeat_timeout(airsum, make_testbed, rng, has_key):
    """The model and the measured gradient have 400 kB each, and the network carries 100 kB/s."""
    np.save(airsum.working_directory / "wide.npy", np.c_[rng.normal(size=(10, 50_000)),
                                                         np.arange(10) % 2])
    airsum.run_command("keygen", "--output=key")
    address = find_free_address()
    testbed = make_testbed(devices=1, rounds=1, task__name="softmax", task__data="wide.npy",
                           backhaul__timeout_s=2, backhaul__key="key" if has_key else "auto",
                           radio__lead_ms=40, check__retries=15, phy__sample_rate=1e6)
    server = testbed.start_server(backhaul__address=address).wait_for_text("waiting at")
    with run_slow_proxy(address, 100_000) as proxy_address:
        testbed.start_device(1, backhaul__address=proxy_address)
        wait_until(lambda: server.process.poll() is not None or "device 1 left" in server.stderr,
                   lambda: server.stderr)
        assert "device 1 left" not in server.stderr
        server.wait_for_exit()
    assert server.summary["nmse_db"] < -15
