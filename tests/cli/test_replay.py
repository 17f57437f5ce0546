import json
import shutil

import numpy as np
import pytest


@pytest.fixture
def recorded(airsum):
    return airsum("run", rounds=12, record__iq=True, task__features=500, task__samples=1000)


def test_replayed_aggregates_rebuild_the_model(airsum, recorded):
    assert "Decoded 12 rounds" in airsum.run_command("replay", recorded.directory,
                                                     "--output=g.npy").stdout
    steps = recorded.read_column("effective_rate")[:, None] * np.load(
        airsum.working_directory / "g.npy")
    np.testing.assert_allclose(-steps.sum(axis=0), np.load(recorded.directory / "model.npy"),
                               rtol=1e-6)


@pytest.mark.parametrize("link", ["loopback", "uhd"])
@pytest.mark.parametrize("mapping", ["real", "iq"])
def test_replay_gives_the_mean_bit_for_bit(airsum, uhd_settings, rng, link, mapping):
    run = airsum.aggregate(rng.normal(size=(3, 30_000)), record__iq=True, phy__mapping=mapping,
                           **{**uhd_settings, "link": link})
    airsum.run_command("replay", run.directory, "--output=again.npy")
    assert np.array_equal(
        np.load(airsum.working_directory / "again.npy")[0], run.mean.astype(np.float32))


@pytest.mark.parametrize("settings", [
    {"channel__doppler_hz": 10, "interference__kind": "wifi"},
    {"channel__doppler_hz": 5, "clock__source": "free", "phy__mapping": "iq"},
    {"channel__delay_spread_ns": 1000}])
def test_replay_repeats_retransmissions_and_corrections(airsum, rng, settings):
    run = airsum.aggregate(rng.normal(size=(3, 100_000)), record__iq=True,
                           channel__fading="rayleigh", **settings)
    airsum.run_command("replay", run.directory, "--output=again.npy")
    assert np.array_equal(
        np.load(airsum.working_directory / "again.npy")[0], run.mean.astype(np.float32))


def test_zero_gradients_replay(airsum):
    run = airsum.aggregate(np.zeros((2, 500)), record__iq=True)
    assert "aggregates exactly" in airsum.run_command("replay", run.directory).stdout


@pytest.mark.parametrize("name", ["free-clocks", "two-segments"])
def test_a_recording_of_format_1_replays(airsum, name):
    directory = airsum.root / "tests" / "data" / f"recording-format-1-{name}"
    assert "Decoded 1 rounds" in airsum.run_command("replay", directory).stdout


def test_recordings_are_sigmf(recorded):
    path = recorded.directory / "trial1-round000002.sigmf-meta"
    meta = json.loads(path.read_text())
    samples = np.fromfile(path.with_suffix(".sigmf-data"), "<c8")
    assert meta["global"]["core:datatype"] == "cf32_le"
    assert meta["global"]["core:extensions"] == [
        {"name": "airsum", "version": "1.0.0", "optional": True}]
    assert {key.split(":")[0] for key in meta["global"]} == {"core", "airsum"}
    annotations = meta["annotations"]
    ends = np.cumsum([annotation["core:sample_count"] for annotation in annotations]).tolist()
    assert [annotation["core:sample_start"] for annotation in annotations] == [0, *ends[:-1]]
    assert [capture["core:sample_start"] for capture in meta["captures"]] == [0, *ends[:-1]]
    assert ends[-1] == len(samples)
    assert {annotation["core:label"] for annotation in annotations} == {
        "sounding", "timer", "check", "payload"}
    assert sum(annotation["core:sample_count"] for annotation in annotations
               if annotation["core:label"] == "payload") == 3 * 288


def test_replay_decodes_the_samples_and_skips_dropped_rounds(airsum, recorded):
    path = recorded.directory / "trial1-round000007.sigmf-data"
    samples = np.fromfile(path, "<c8")
    annotations = json.loads(path.with_suffix(".sigmf-meta").read_text())["annotations"]
    payload = [annotation for annotation in annotations if annotation["core:label"] == "payload"]
    samples[payload[-1]["core:sample_start"]:][:200] = 0
    samples.tofile(path)
    assert "round 7 is" in airsum.run_command("replay", recorded.directory, exit_code=1).stdout
    failed = airsum("run", rounds=2, record__iq=True, phy__precompensate=False, exit_code=1)
    assert "skipped 2 that were dropped" in airsum.run_command("replay", failed.directory).stdout


@pytest.mark.parametrize("suffix, corrupt, message", [
    ("data", lambda data: data[:len(data) // 2], "truncated"),
    ("meta", lambda data: data[:-50], "parse error"),
    ("meta", lambda data: b"[" * 100_000, "nesting depth"),
    ("meta", lambda data: data.replace(b'format": 2', b'format": 3'), "a later release"),
    ("meta", lambda data: data.replace(b'"real"', b'"polar"'), "airsum:mapping"),
    ("meta", lambda data: data.replace(b'start": 0', b'start": 999999'), "core:sample_start"), ])
def test_a_corrupt_recording_is_refused(airsum, recorded, suffix, corrupt, message):
    path = recorded.directory / f"trial1-round000003.sigmf-{suffix}"
    path.write_bytes(corrupt(path.read_bytes()))
    assert message in airsum.run_command("replay", recorded.directory, "--output=g.npy",
                                         exit_code=2).stderr
    assert not list(airsum.working_directory.glob("g.npy*"))


def replace_run_field(index, value):
    return lambda total: total["runs"][0].__setitem__(index, value)


@pytest.mark.parametrize("corrupt, message", [
    (lambda total: total.update(fft_size=300), "fft_size=300"),
    (lambda total: total.update(cyclic_prefix=65), "cp_length=65"),
    (lambda total: total.update(subcarrier_count=2**32 + 200), "subcarrier_count"),
    (lambda total: total.update(divisor=0), "divisor=0"),
    (lambda total: total.update(senders=[0]), "sender=0"),
    (lambda total: total.update(fingerprint=[1]), "fingerprint"),
    (lambda total: total.update(runs=[]), "invalid runs"),
    (lambda total: total.update(runs=1000 * total["runs"]), "truncated"),
    (lambda total: total["runs"][0].pop(), "invalid run"),
    (replace_run_field(0, 2**63), "run.start"),
    (replace_run_field(0, -5), "no capture contains tick"),
    (replace_run_field(1, 3), "run.first_symbol"),
    (replace_run_field(2, 4), "run.symbol_count"),
    (replace_run_field(2, 2), "no run contains symbol 2"),
    (replace_run_field(3, 1e39), "run.gain"),
    (replace_run_field(4, 0.5), "first reception"),
    (replace_run_field(5, "x"), "run.phase_cycles")])
def test_invalid_decode_parameters_are_refused(airsum, corrupt, message):
    directory = airsum.aggregate(np.ones((2, 500)), record__iq=True).directory
    (path,) = directory.glob("*.sigmf-meta")
    metadata = json.loads(path.read_text())
    corrupt(metadata["global"]["airsum:sum"])
    path.write_text(json.dumps(metadata))
    assert message in airsum.run_command("replay", directory, exit_code=2).stderr


@pytest.mark.parametrize("key, prefix, message", [
    ("check_symbols", "-", "out of range"), ("airsum:segment_symbols", "9", "out of range"),
    ("timer_start", "1", "no capture contains tick")])
def test_an_invalid_schedule_of_format_1_is_refused(airsum, key, prefix, message):
    directory = shutil.copytree(airsum.root / "tests" / "data" / "recording-format-1-free-clocks",
                                airsum.make_output_path())
    (path,) = directory.glob("*.sigmf-meta")
    path.write_text(path.read_text().replace(f'"{key}": ', f'"{key}": {prefix}'))
    assert message in airsum.run_command("replay", directory, exit_code=2).stderr


def test_a_run_with_no_recordings(airsum):
    assert "record.iq" in airsum.run_command("replay", airsum("run").directory, exit_code=2).stderr
    assert "needs IQ samples" in airsum("run", link="model", record__iq=True, exit_code=2).stderr
