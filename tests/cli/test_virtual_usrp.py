"""Unmodified UHD and GNU Radio programs on the virtual USRP. They exit with 0 even when they
fail, so each test checks their output."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.heavy  # A sanitized module cannot load into a stock program
EXAMPLES = Path("/usr/libexec/uhd/examples")
# Slow motion lets a busy host keep up.
SLOW_MOTION_ARGS = "type=virtual,slow_motion=2"


@pytest.fixture
def run_stock_program(airsum, unshare):
    def run(program, *arguments):
        program = EXAMPLES / program if (EXAMPLES / program).exists() else program
        modules = str(Path(airsum.program).parent / "uhd-modules")
        result = subprocess.run([*unshare("-n"), program, *map(str, arguments)],
                                cwd=airsum.working_directory,
                                env={**os.environ, "UHD_MODULE_PATH":
                                     modules}, text=True, timeout=120, capture_output=True)
        return result.stderr + result.stdout
    return run


@pytest.fixture
def run_script(run_stock_program):
    def run(text):
        output = run_stock_program("/usr/bin/python3", "-c",
                                   f"import numpy as np\n{text}\nprint('passed')")
        assert output.rstrip().endswith("passed"), output
    return run


def parse_count(output, label):
    return int(re.search(re.escape(label) + r":? +(\d+)", output)[1])


def expect_tone(samples, cycles_per_sample, amplitude):
    """The emulated cable has 6 dB of loss."""
    derotated = samples * np.exp(-2j * np.pi * cycles_per_sample * np.arange(len(samples)))
    assert np.median(abs(derotated[:len(derotated) // 500 * 500].reshape(
        -1, 500).mean(axis=1))) == (pytest.approx(amplitude / 2, rel=0.03))


def test_find_and_probe(run_stock_program):
    assert "type: virtual" in run_stock_program("uhd_find_devices", "--args=type=virtual")
    probe = run_stock_program("uhd_usrp_probe", "--args=type=virtual,channels=2")
    for line in ("Virtual USRP", "ref_locked", "RX Frontend: 1", "TX Codec: A", "lo_locked"):
        assert line in probe
    assert "Error" not in probe


@pytest.mark.parametrize("model, lines", [
    ("b210", ["Mboard: B210", "0.0 to 89.8 step 0.2 dB", "0.0 to 76.0 step 1.0 dB",
              "50.000 to 6000.000 MHz"]),
    ("n210", ["Mboard: N210r4", "none, external, _external_, mimo", "0.0 to 31.5 step 0.5 dB",
              "400.000 to 4400.000 MHz"]),
    ("x310", ["Mboard: X310", "Antennas: TX/RX, CAL", "0.0 to 37.5 step 0.5 dB"]),
    ("n310", ["Mboard: n310", "gpsdo, sfp0", "0.0 to 65.0 step 0.5 dB", "CAL, LOCAL"]),
    ("x410", ["Mboard: x410", "Antennas: RX1, TX/RX0", "1.000 to 8000.000 MHz", "nsync"])])
def test_probe_shows_the_ranges_and_names_of_a_model(run_stock_program, model, lines):
    probe = run_stock_program("uhd_usrp_probe", f"--args=type=virtual,model={model}")
    assert [line for line in lines if line not in probe] == [] and "Error" not in probe


def test_discovery_matches_only_the_virtual_type(run_stock_program):
    assert "No UHD Devices Found" in run_stock_program("uhd_find_devices", "--args=type=b200")


def test_a_shared_emulator_lists_its_nodes(airsum, run_stock_program):
    assert "start `airsum air" in run_stock_program("uhd_usrp_probe",
                                                    f"--args=type=virtual,air={airsum.air_name}")
    airsum.start("air", devices=2).wait_for_text("is running")
    found = run_stock_program("uhd_find_devices", f"--args=type=virtual,air={airsum.air_name}")
    assert re.findall(r"name: (\w+)", found).count("node2") == 1
    assert len(set(re.findall(r"serial: (\w+)", found))) == 3
    assert "invalid node=3" in run_stock_program(
        "uhd_usrp_probe", f"--args=type=virtual,air={airsum.air_name},node=3")
    assert "already running" in airsum("air", emulator__air=airsum.air_name, exit_code=2).stderr


def test_benchmark_rate(run_stock_program):
    output = run_stock_program("benchmark_rate", "--args=type=virtual", "--rx_rate=5e5",
                               "--tx_rate=5e5", "--duration=2")
    assert parse_count(output, "Num received samples") > 500_000
    assert parse_count(output, "Num transmitted samples") > 500_000
    for label in ("dropped samples", "sequence errors (Tx)", "sequence errors (Rx)"):
        assert parse_count(output, f"Num {label}") == 0


def test_timed_samples(run_stock_program):
    received = run_stock_program("rx_timed_samples", "--args=type=virtual", "--rate=1e6",
                                 "--secs=0.5")
    assert re.findall(r"2000 samples, 0 full secs, 0\.(\d+)", received) == [
        str(500_000 + 2000 * n) for n in range(5)]
    assert "ACK... success" in run_stock_program("tx_timed_samples", "--args=type=virtual",
                                                 "--secs=0.5")


def test_messages(run_stock_program):
    output = run_stock_program("test_messages", "--args=type=virtual", "--ntests=30",
                               "--test-chain")
    results = re.findall(r"-> +(\d+) successes, +(\d+) failures", output)
    assert [sum(int(result[i]) for result in results) for i in (0, 1)] == [30, 0], output


def test_latency_test_finds_the_hosts_deadline(run_stock_program):
    def run(rtt):
        return run_stock_program("latency_test", f"--args={SLOW_MOTION_ARGS}", "--rate=1e6",
                                 "--nruns=10", f"--rtt={rtt}")

    assert parse_count(run(0.04), "ACKs received") == 10
    assert parse_count(run(0.0009), "Late packets") == 10


def test_txrx_loopback_to_file(airsum, run_stock_program):
    run_stock_program("txrx_loopback_to_file", "--tx-args=type=virtual", "--rx-args=type=virtual",
                      "--tx-rate=5e5", "--rx-rate=5e5", "--tx-freq=2.4e9", "--rx-freq=2.4e9",
                      "--ampl=0.3", "--wave-type=SINE", "--wave-freq=62500", "--nsamps=20000",
                      "--settling=0.7", "--file=rx")
    samples = np.fromfile(airsum.working_directory / "rx",
                          np.int16).astype(float).view(complex) / 32767
    assert len(samples) == 20_000
    expect_tone(samples, 1 / 8, 0.3)


PRELUDE = f"""
import uhd
from uhd.types import RXMetadataErrorCode as Error, StreamMode, TimeSpec
from uhd.types import TXMetadataEventCode as Event
usrp = uhd.usrp.MultiUSRP("{SLOW_MOTION_ARGS}")
args = uhd.usrp.StreamArgs("fc32", "sc16")
rx, tx = usrp.get_rx_stream(args), usrp.get_tx_stream(args)
metadata = uhd.types.RXMetadata()

def request_samples(count, at):
    command = uhd.types.StreamCMD(StreamMode.num_done)
    command.num_samps, command.stream_now, command.time_spec = count, False, TimeSpec(at)
    rx.issue_stream_cmd(command)

def receive_samples(count):
    samples = np.zeros(count, np.complex64)
    return samples[:rx.recv(samples, metadata, 1.0)]

def send_burst(samples, at):
    burst = uhd.types.TXMetadata()
    burst.start_of_burst = burst.end_of_burst = burst.has_time_spec = True
    burst.time_spec = TimeSpec(at)
    assert tx.send(samples.astype(np.complex64), burst, 1.0) == len(samples)

def read_events():
    event = uhd.types.TXAsyncMetadata()
    return [int(event.event_code) for _ in iter(lambda: tx.recv_async_msg(event, 0.6), False)]

def get_time():
    return round(usrp.get_time_now().get_real_secs(), 3)
"""


def test_python_receives_a_burst_at_its_time_stamp(run_script):
    run_script(PRELUDE + """
at = get_time() + 0.1
request_samples(3000, at)
send_burst(np.full(1000, 0.3), at + 0.001)
active = np.flatnonzero(abs(receive_samples(3000)) > 0.075)
# The pipeline takes 30 ticks, and the amplifier 2 more.
assert (active[0], active[-1]) == (1032, 2029) and metadata.end_of_burst
assert read_events() == [int(Event.burst_ack)]
""")


@pytest.mark.parametrize("model, rate, delay, truncation, settling_us, droop_db", [
    ("b210,master_clock_rate=2e6", 1e6, 103, 24, 5, 0), ("n210", 2e6, 18, 10, 15, 4.4),
    ("x310", 1e6, 50, 20, 40, 0.3)])
def test_a_model_has_its_delay_truncation_transient_and_droop(run_script, model, rate, delay,
                                                              truncation, settling_us, droop_db):
    run_script(PRELUDE.replace("type=virtual", f"type=virtual,model={model}") + f"""
for set_rate in usrp.set_rx_rate, usrp.set_tx_rate:
    set_rate({rate})
usrp.set_tx_gain(usrp.get_tx_gain_range().stop() / 2)
usrp.set_rx_gain(0.9 * usrp.get_rx_gain_range().stop())

def measure_envelope(cycles_per_sample):
    at = get_time() + 0.1
    request_samples(4000, at)
    send_burst(0.2 * np.exp(2j * np.pi * cycles_per_sample * np.arange(2000)), at + 1000 / {rate})
    return abs(receive_samples(4000))

envelope = measure_envelope(0.02)
level = envelope[2000:2900].mean()
assert abs(np.flatnonzero(envelope > level / 2)[-1] - (2999 + {delay - truncation})) <= 1
rise_ticks = np.argmax(envelope > 0.63 * level) - 1000 - {delay}
# The amplifier is keyed while the first samples are still in the filters.
assert abs(rise_ticks - {max(settling_us * rate * 1e-6 - truncation, 0)}) < 2 + {settling_us / 10}
droop_db = 20 * np.log10(level / measure_envelope(0.39)[2000:2900].mean())
assert abs(droop_db - {droop_db}) < 0.2, droop_db
""")


def test_an_n210_latches_the_old_time_and_a_b210_overflows_early(run_script):
    run_script(PRELUDE.replace("type=virtual,slow_motion=2", "type=virtual,model=n210") + """
import time
usrp.set_time_next_pps(TimeSpec(100.0))
while get_time() < 100:
    time.sleep(0.01)
assert usrp.get_time_last_pps().get_real_secs() < 10 or get_time() > 101
time.sleep(1)
assert usrp.get_time_last_pps().get_real_secs() > 100.5
""")
    run_script(PRELUDE.replace("type=virtual,slow_motion=2", "type=virtual,model=b210") + """
import time
request_samples(200_000, get_time() + 0.02)
time.sleep(0.09)  # 16 transfers and the FPGA hold 49 ms
assert len(receive_samples(1000)) == 0 and metadata.error_code == Error.overflow
""")


def test_a_late_burst_loses_only_its_head(run_script):
    run_script(PRELUDE + """
at = get_time()
send_burst(np.full(100_000, 0.3), at - 0.02)
events = read_events()
assert events[0] == int(Event.time_error) and events[-1] == int(Event.burst_ack), events
""")


def test_the_command_queue_and_the_buffer_are_finite(run_script):
    run_script(PRELUDE + """
import time
at = get_time() + 0.1
for n in range(40):
    request_samples(100, at + n * 0.001)
assert sum(len(receive_samples(100)) for _ in range(33)) == 3200
assert metadata.error_code == Error.timeout
request_samples(1_000_000, get_time() + 0.05)
time.sleep(0.6)
assert len(receive_samples(1000)) == 0 and metadata.error_code == Error.overflow
assert len(receive_samples(1000)) == 0 and metadata.error_code == Error.timeout
""")


def test_tuning_has_the_impairments_of_hardware(run_script):
    run_script(PRELUDE + """
usrp.set_tx_gain(200)
assert usrp.get_tx_gain() == 89.75
usrp.set_tx_gain(60)

def measure_phases(starts):
    at = get_time() + 0.1
    request_samples(4000, at)
    for start in starts:
        send_burst(np.full(400, 0.3), at + start * 1e-6)
    samples = receive_samples(4000)
    return [samples[start + 100:start + 300].mean() for start in starts]

# The transmit converter's phase restarts at each burst, and the receive converter's runs on.
for tune in (usrp.set_tx_freq, usrp.set_rx_freq):
    tune(uhd.types.TuneRequest(2.45e9, 250))
first, second = measure_phases([0, 1000])
assert abs(abs(np.angle(second / first, deg=True)) - 90) < 8

retuned = []
for _ in range(6):
    usrp.set_tx_freq(uhd.types.TuneRequest(2.45e9, 250))
    retuned += measure_phases([0])
assert abs(np.mean(retuned)) < 0.8 * np.mean(np.abs(retuned))

usrp.set_tx_freq(uhd.types.TuneRequest(2.46e9))
assert abs(measure_phases([0])[0]) < 0.01
""")


def test_gnu_radio_source_and_sink(airsum, run_script):
    run_script("""
from gnuradio import analog, blocks, gr, uhd
graph = gr.top_block()
source = uhd.usrp_source("type=virtual", uhd.stream_args("fc32", channels=[0]))
sink = uhd.usrp_sink("type=virtual", uhd.stream_args("fc32", channels=[0]), "")
for block in (source, sink):
    block.set_samp_rate(5e5)
    block.set_center_freq(915e6)
tone = analog.sig_source_c(5e5, analog.GR_COS_WAVE, 5e4, 0.3)
vector_sink = blocks.vector_sink_c()
graph.connect(tone, blocks.head(8, 500_000), sink)
graph.connect(source, blocks.head(8, 200_000), vector_sink)
graph.run()
np.save("received.npy", vector_sink.data())
""")
    expect_tone(np.load(airsum.working_directory / "received.npy")[100_000:], 0.1, 0.3)
