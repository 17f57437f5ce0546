"""A server and devices in separate processes."""

import contextlib
import json
import os
import re
import select
import signal
import struct
from pathlib import Path

import numpy as np
import pytest
import zmq
from conftest import find_free_address, wait_until, write_idx


def assert_rounds_are_accurate(server):
    excess = server.read_column("nmse_db") - server.read_column("noise_limit_db")
    applied = server.read_column("senders") > 0
    assert applied.any() and np.all(excess[applied] < 3), excess
    assert server.read_column("round").tolist() == list(range(1, len(excess) + 1))


NAMESPACE_SCRIPT = """
set -e
mount -t tmpfs none /run
ip link add lan type bridge
ip link set lan up
for n in 0 1 2 3 4; do
  ip netns add node$n
  ip link add port$n type veth peer name eth netns node$n
  ip link set port$n master lan up
  ip -n node$n address add 10.0.0.1$n/24 dev eth
  ip -n node$n link set eth up
done
exec "$@"
"""


@pytest.mark.heavy
def test_the_virtual_lab_trains_across_network_namespaces(airsum, unshare):
    example = airsum.root / "examples" / "virtual-lab.toml"
    airsum.run_command("keygen", "--output=key")
    program = [
        *unshare("-nm"), "sh", "-c", NAMESPACE_SCRIPT, "sh", airsum.root / "scripts" / "lab.sh"]
    run = airsum.start(example, "--via", "ip netns exec node{}", program=program,
                       backhaul__address="tcp://10.0.0.10:5590",
                       backhaul__key="key").wait_for_exit()
    assert run.summary["accuracy"] == pytest.approx(
        airsum("run", example, link="loopback").summary["accuracy"], abs=0.01)
    assert set(run.read_column("senders")) <= {0, 4}
    # Neither a gradient nor its energy has crossed the backhaul.
    assert run.summary["nmse_db"] is None and run.summary["energy_j"] is None
    assert len(list(airsum.working_directory.glob("runs/virtual-lab-device?-*/sent.csv"))) == 4


@pytest.mark.threads
def test_the_script_stops_all_processes(airsum, uhd_settings):
    run = airsum.start("--live", program=[airsum.root / "scripts" / "lab.sh"],
                       **{**uhd_settings, "rounds": 100_000, "devices": 3, "radio__channels": 2})
    run.wait_for_text("the live view is at").wait_for_rounds(3, senders=3).wait_for_exit(
        1, signal.SIGTERM)
    assert run.summary["status"] == "interrupted"
    assert run.stderr.count("took part") == 2
    assert "no channel emulator named" in airsum.start("device", "--id=1",
                                                       **uhd_settings).wait_for_exit(1).stderr


def test_devices_join_late_crash_and_rejoin(make_testbed):
    testbed = make_testbed(devices=3, backhaul__wait_s=4, record__devices=True)
    devices = [
        testbed.start_device(device_id, backhaul__wait_s=60).wait_for_text("is ready")
        for device_id in (1, 2)]
    server = testbed.start_server().wait_for_rounds(3, senders=2)
    devices.append(testbed.start_device(3))
    server.wait_for_rounds(3, senders=3)
    devices[0].wait_for_exit(-signal.SIGKILL, signal.SIGKILL)
    server.wait_for_rounds(3, senders=2)
    devices[0] = testbed.start_device(1)
    server.wait_for_rounds(3, senders=3).wait_for_exit(1, signal.SIGINT)
    assert "device 1 left" in server.stderr
    assert_rounds_are_accurate(server)
    senders = {}
    for row in server.read_table("devices.csv"):
        senders[row["round"]] = senders.get(row["round"], "") + row["device"]
    assert set(senders.values()) == {"12", "123", "23"}
    for device in devices:
        assert device.wait_for_exit().read_column("energy_j", "sent.csv").max() > 0


def test_the_update_is_the_weighted_mean_of_the_senders(make_testbed):
    testbed = make_testbed(devices=3, rounds=1, backhaul__wait_s=3, task__weights="size",
                           record__iq=True)
    testbed.start_device(1, backhaul__wait_s=60).wait_for_text("is ready")
    server = testbed.start_server().wait_for_exit()
    testbed.airsum.run_command("replay", server.directory, "--output=sum.npy")
    # Device 1 holds a sixth of the data, so it sends half of its gradient.
    np.testing.assert_allclose(np.load(server.directory / "model.npy"),
                               -1e-5 * 2 * np.load(testbed.airsum.working_directory / "sum.npy")[0],
                               rtol=1e-5)


@pytest.mark.threads
def test_a_killed_server_resumes_and_its_devices_reconnect(make_testbed):
    testbed = make_testbed(record__checkpoint_s=0, backhaul__address=find_free_address())
    devices = [testbed.start_device(1), testbed.start_device(2)]
    server = testbed.start_server()
    server.wait_until((server.directory / "checkpoint.bin").exists, "a checkpoint")
    first_row = server.wait_for_rounds(3).wait_for_exit(-signal.SIGKILL,
                                                        signal.SIGKILL).read_rows()[0]
    server = testbed.start_server("--resume",
                                  directory=server.directory).wait_for_text("waiting at")
    server.wait_for_rounds(5, senders=2).wait_for_exit(1, signal.SIGTERM)
    assert_rounds_are_accurate(server)
    assert server.read_table()[0] == first_row
    for device in devices:
        device.wait_for_exit()


def test_a_device_with_a_failed_radio_leaves_and_the_others_continue(make_testbed):
    testbed = make_testbed(fault__kind="lost-lock", fault__node=2, fault__after_bursts=10)
    devices = [testbed.start_device(1), testbed.start_device(2)]
    server = testbed.start_server().wait_for_rounds(3, senders=1).wait_for_exit(1, signal.SIGINT)
    assert "device 2 lost the lock to its frequency reference" in devices[1].wait_for_exit(1).stderr
    assert_rounds_are_accurate(server)


def test_a_suspended_device_times_out_and_rejoins(make_testbed):
    testbed = make_testbed(backhaul__timeout_s=1, backhaul__address=find_free_address())
    devices = [testbed.start_device(1), testbed.start_device(2)]
    server = testbed.start_server().wait_for_rounds(3, senders=2)
    devices[0].process.send_signal(signal.SIGSTOP)
    try:
        server.wait_for_rounds(3, senders=1)
    finally:
        devices[0].process.send_signal(signal.SIGCONT)
    assert_rounds_are_accurate(server.wait_for_rounds(3, senders=2).wait_for_exit(1, signal.SIGINT))


def test_wrong_keys_and_settings_are_refused_and_the_trial_continues(airsum, make_testbed):
    for name in ("key", "other"):
        airsum.run_command("keygen", "--output", name)
    keys, others = (json.loads((airsum.working_directory / name).read_text())
                    for name in ("key", "other"))
    (airsum.working_directory / "half").write_text(
        json.dumps({**keys, "devices": others["devices"]}))
    testbed = make_testbed(backhaul__key="key", backhaul__address=find_free_address(),
                           backhaul__wait_s=3)
    testbed.start_device(1, backhaul__wait_s=60).wait_for_text("is ready")
    server = testbed.start_server().wait_for_rounds(1)
    for key in ("other", "half", "auto"):
        assert "backhaul.key must be the same" in testbed.start_device(
            2, backhaul__key=key, backhaul__wait_s=60).wait_for_exit(2).stderr
    message = 'phy.mapping is "real" at the server but "iq" at the device'
    assert message in testbed.start_device(2, phy__mapping="iq").wait_for_exit(2).stderr
    assert "in use by another program" in testbed.start_device(1).wait_for_exit(1).stderr
    server.wait_for_rounds(2).wait_for_exit(1, signal.SIGINT)
    assert "wrong key" in server.stderr and message in server.stderr
    assert server.read_column("senders").max() == 1
    assert_rounds_are_accurate(server)


def test_malformed_messages_are_refused_and_the_trial_continues(make_testbed, rng):
    address = find_free_address()
    testbed = make_testbed(devices=1, backhaul__address=address)
    testbed.start_device(1)
    server = testbed.start_server().wait_for_rounds(1)
    header = b"ASUM\x03\x00"
    with zmq.Context() as context, context.socket(zmq.DEALER) as peer:
        peer.setsockopt(zmq.RCVTIMEO, 60_000)
        peer.setsockopt(zmq.LINGER, 0)
        peer.connect(address)
        for parts, reason in [
            ([b""], b"truncated"), ([b"GET / HTTP/1.1"], b"not a message of airsum"),
            ([b"ASUM\x09\x00\x00"], b"version 9 of the protocol"),
            ([header + b"\x07"], b"invalid variant index"),
            ([header + struct.pack("<BiQ", 0, 1, 2**62)], b"truncated"),
            ([header + struct.pack("<BiQQQdQ", 0, 1, 0, 0, 0, 0, 0)], b"unknown at the device"),
            ([header + struct.pack("<BIBBIB", 2, 1, 1, 200, 0, 0)],
             b"invalid AttemptReport.status=200"), ([header, b"more"], b"malformed"),
            ([struct.pack("<QQ", 0, 2**40), b"chunk"], b"malformed"),
                *(([header + b"\0" + rng.bytes(200)], b"malformed") for _ in range(20)), ]:
            peer.send_multipart(parts)
            assert reason in peer.recv()
        peer.send(header + bytes(10_000_000))
        server.wait_for_rounds(3, senders=1).wait_for_exit(1, signal.SIGINT)
    assert "left" not in server.stderr.replace(" left  ", "").replace(" left\n", "")
    assert_rounds_are_accurate(server)


def test_each_process_reads_only_its_own_data(airsum, make_testbed, rng):
    for split, owner in (("train", "device"), ("t10k", "server")):
        labels, images = rng.integers(4, size=200), rng.integers(256, size=(200, 12, 12))
        for directory in ("all", "device", "server"):
            write_idx(airsum.working_directory / directory, f"{split}-labels-idx1", labels)
        for directory in ("all", owner):
            write_idx(airsum.working_directory / directory, f"{split}-images-idx3", images)
    testbed = make_testbed(task__name="softmax", rounds=1, record__devices=True)
    devices = [testbed.start_device(device_id, task__data="device") for device_id in (1, 2)]
    testbed.start_server(task__data="server").wait_for_exit()
    single_process = airsum("run", **{**testbed.settings, "link": "loopback", "task__data": "all"})
    assert [
        device.wait_for_exit().read_column("gradient_norm", "sent.csv")[0]
        for device in devices] == (single_process.read_column("gradient_norm",
                                                              "devices.csv").tolist())


def test_server_and_device_time_out_without_a_peer(make_testbed):
    testbed = make_testbed(backhaul__wait_s=0.3)
    assert "fewer devices are ready" in testbed.start_server().wait_for_exit(1).stderr
    assert "no server has responded" in testbed.start_device(1).wait_for_exit(1).stderr


@pytest.mark.parametrize("command", [["server"], ["device", "--id=1"]])
@pytest.mark.parametrize("settings, message", [
    ({"backhaul__address": "tcp://10.0.0.1:5590"}, "needs a key"),
    ({"backhaul__address": "tcp://*:5590"}, "needs a key"),
    ({"backhaul__address": "tcp://127.0.0.1.example:5590"}, "needs a key"),
    ({"backhaul__address": "10.0.0.1"}, "must be tcp://"),
    ({"backhaul__key": "absent"}, "cannot read"),
    ({"backhaul__key": __file__}, "the limit is 4 KiB"),
    ({"link": "loopback"}, 'needs link = "uhd"'),
])
def test_a_bad_backhaul_is_refused(airsum, unshare, uhd_settings, command, settings, message):
    run = airsum.start(*command, program=[*unshare("-n"), airsum.program],
                       **{**uhd_settings, **settings})
    assert message in run.wait_for_exit(2).stderr
    assert not run.directory.exists()


def test_a_key_is_private_and_never_overwritten(airsum):
    airsum.run_command("keygen", "--output=key")
    key = airsum.working_directory / "key"
    text = key.read_text()
    assert key.stat().st_mode & 0o077 == 0
    assert "exists" in airsum.run_command("keygen", "--output=key", exit_code=2).stderr
    assert key.read_text() == text


def test_a_killed_script_leaves_no_process_running(airsum, uhd_settings):
    run = airsum.start(program=[airsum.root / "scripts" / "lab.sh"],
                       **{**uhd_settings, "rounds": 100_000})
    pid = run.wait_for_rounds(3).process.pid
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    descriptors = [os.pidfd_open(int(child)) for child in children]
    assert len(descriptors) == 4
    run.wait_for_exit(-signal.SIGKILL, signal.SIGKILL)
    try:
        wait_until(lambda: len(select.select(descriptors, [], [], 0)[0]) == 4, lambda: "their exit")
    finally:
        for descriptor in descriptors:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(descriptor, signal.SIGTERM)
            os.close(descriptor)
    assert run.summary["status"] == "interrupted"


def test_refused_devices_show_in_the_summary_and_the_report(make_testbed):
    testbed = make_testbed(devices=3, rounds=5, backhaul__wait_s=1, backhaul__min_devices=1)
    server = testbed.start_server()
    server.process.send_signal(signal.SIGSTOP)
    devices = [
        testbed.start_device(device_id, backhaul__wait_s=60, seed=seed).wait_for_text("is ready")
        for device_id, seed in ((1, 2), (2, 1), (3, 2))]
    server.process.send_signal(signal.SIGCONT)
    assert [device.process.wait(120) for device in devices] == [2, 0, 2]
    assert server.wait_for_exit().summary["min_sender_count"] == 1
    completed = server.summary["rounds_completed"]
    assert server.summary["device_rounds"] == [0, completed, 0]
    assert "device 1 participated in 0, device 3 participated in 0" in server.warnings[
        "missing_devices"]
    assert "refused device 3: seed is 1" in server.warnings["peer_refused"]
    report = (server.directory / "report.html").read_text()
    assert "1 of 3 devices" in server.stderr and "with 1 of 3 devices" in report
    assert "Participation" in report


@pytest.mark.parametrize("server_data", ["first", "labels"])
def test_a_device_with_other_images_is_refused(airsum, make_testbed, rng, server_data):
    """A server that lacks the training images compares the devices with each other."""
    labels, images = rng.integers(4, size=50), rng.integers(256, size=(50, 6, 6))
    for name, training_images in (("first", images), ("second", 255 - images), ("labels", None)):
        for split, pixels in (("train", training_images), ("t10k", images)):
            write_idx(airsum.working_directory / name, f"{split}-labels-idx1", labels)
            if pixels is not None:
                write_idx(airsum.working_directory / name, f"{split}-images-idx3", pixels)
    testbed = make_testbed(task__name="softmax", backhaul__wait_s=1)
    testbed.start_device(1, task__data="first", backhaul__wait_s=60).wait_for_text("is ready")
    server = testbed.start_server(task__data=server_data).wait_for_rounds(1)
    refused = testbed.start_device(2, task__data="second", backhaul__wait_s=60)
    wait_until(lambda: refused.process.poll() or "device 2 joined" in server.stderr,
               lambda: "the join request")
    assert "task.data (training images) has different content" in refused.stderr
    testbed.start_device(2, task__data="first", backhaul__wait_s=60)
    server.wait_for_rounds(1, senders=2)


def test_the_server_honours_or_refuses_an_energy_budget(make_testbed):
    testbed = make_testbed(stop__energy_j=0.01, devices=1)
    refused = testbed.start_server(backhaul__measure=False, backhaul__wait_s=0.1)
    assert "stop.energy_j" in refused.wait_for_exit(2).stderr
    testbed.start_device(1)
    server = testbed.start_server().wait_for_exit()
    total = (server.read_column("energy_j") + server.read_column("signalling_j")).cumsum()
    assert total[-2] < 0.01 <= total[-1]


def test_the_doctor_reports_a_key_that_others_can_read(airsum, uhd_settings):
    airsum.run_command("keygen", "--output=key")
    (airsum.working_directory / "key").chmod(0o644)
    report = airsum("doctor", **uhd_settings, backhaul__key="key", exit_code=1).stdout
    assert re.search("FAULT +Backhaul .*mode 644.*chmod 600", report)
