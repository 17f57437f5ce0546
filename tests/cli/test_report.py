"""report.html and the live view, as a browser shows them."""

import base64
import csv
import http.client
import json
import os
import re
import shutil
import signal
import socket
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import wait_until
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

SOFTMAX = {"task__name": "softmax", "rounds": 30, "devices": 3, "channel__snr_db": 20}

# Text that overlaps other text or leaves its plot.
FIND_TEXT_OVERLAPS = """
return [...document.querySelectorAll('figure svg')].flatMap(svg => {
  const frame = svg.getBoundingClientRect();
  const texts = [...svg.querySelectorAll('text')].filter(text => text.textContent);
  const boxes = texts.map(text => text.getBoundingClientRect());
  const meet = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 &&
                         a.top < b.bottom - 1 && b.top < a.bottom - 1;
  const out = box => box.left < frame.left - 1 || box.right > frame.right + 1;
  return texts.filter((_, i) => out(boxes[i]) ||
                                boxes.some((box, j) => j < i && meet(box, boxes[i])))
              .map(text => svg.ariaLabel + ': ' + text.textContent);
});"""


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                 "disable-background-networking", "disable-component-update",
                 "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                 *["no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


def get_texts(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)


def open_report(browser, directory):
    """Returns the overview text and the plot titles."""
    browser.get_log("browser")
    browser.get((directory / "report.html").as_uri())
    assert browser.get_log("browser") == []
    assert browser.execute_script(FIND_TEXT_OVERLAPS) == []
    assert browser.execute_script(
        "return [...document.querySelectorAll('.series')].every(g => g.getBBox().width > 0)")
    return " ".join(get_texts(browser, "#sentences p")), set(get_texts(browser, "figure h2"))


def click_button(browser, title, name):
    browser.find_element("xpath", f'//header[h2="{title}"]/button[.="{name}"]').click()


def download_export(browser, working_directory, title, name):
    browser.execute_cdp_cmd("Browser.setDownloadBehavior",
                            {"behavior": "allow", "downloadPath": str(working_directory)})
    path = working_directory / f"{title.lower()}.{name.lower()}"
    click_button(browser, title, name)
    wait_until(lambda: path.exists() and path.stat().st_size > 0, lambda: path)
    return path.read_text()


def read_report_data(directory):
    html = (directory / "report.html").read_text()
    return json.loads(re.search('<script id="data"[^>]*>(.*)</script>', html)[1])


def read_plot_points(directory, title, series=0):
    plot = next(plot for plot in read_report_data(directory)["plots"] if plot["title"] == title)
    rows = [row.split(",") for row in plot["series"][series]["dots"].split()]
    return np.array([(row + row[1:] * 2)[:4] for row in rows], float)


def test_a_run_shows_its_plots_and_exports_them(airsum, browser):
    run = airsum("run", **SOFTMAX, ris__elements=16, channel__doppler_hz=0.1)
    overview, titles = open_report(browser, run.directory)
    assert f"{100 * run.summary['accuracy']:.2f}%" in overview and "Simulated, not real" in overview
    assert titles >= {"Learning", "Learning against energy", "Learning against air time",
                      "Error of the mean", "Each device's channel", "Each device's power",
                      "Each device's residual phase", "Channels over time", "The timer's slots",
                      "Sent against received", "The spectrum at the server", "The RIS's pattern"}
    rows = list(
        csv.reader(
            download_export(browser, airsum.working_directory, "Learning", "CSV").splitlines()))
    np.testing.assert_allclose([float(row[2]) for row in rows[1:]],
                               100 * run.read_column("accuracy")[9::10])
    svg = ElementTree.fromstring(
        download_export(browser, airsum.working_directory, "Learning", "SVG"))
    assert svg.tag == "{http://www.w3.org/2000/svg}svg"
    assert "Test accuracy (%)" in svg.itertext()
    browser.execute_script("window.print = () => {}")
    click_button(browser, "Learning", "PDF")
    pdf = base64.b64decode(
        browser.execute_cdp_cmd("Page.printToPDF", {"preferCSSPageSize": True})["data"])
    assert re.findall(rb"/MediaBox \[0 0 (\d+)", pdf) == [b"360"]


def test_the_plots_show_the_measured_values(airsum):
    run = airsum("run", **SOFTMAX, trials=11, channel__fading="none", record__devices=True)
    errors = np.sort(run.read_column("nmse_db").reshape(11, 30), axis=0)
    np.testing.assert_allclose(
        read_plot_points(run.directory, "Error of the mean")[:, 1:], errors[[5, 1, 9]].T, rtol=1e-5)
    energy_j = (run.read_column("energy_j") + run.read_column("signalling_j")).reshape(
        11, 30).cumsum(axis=1)
    np.testing.assert_allclose(read_plot_points(run.directory, "Learning against energy")[:, 0],
                               np.median(energy_j, axis=0)[9::10], rtol=1e-5)
    np.testing.assert_allclose(
        read_plot_points(run.directory, "Each device's channel")[:, 1], 20, atol=1)
    assert 19 < read_plot_points(run.directory, "Each device's power")[:, 3].max() <= 20
    assert 0 < abs(read_plot_points(run.directory, "Each device's residual phase")[:,
                                                                                   2:]).max() < 10
    assert read_plot_points(run.directory, "The timer's slots")[:, 1].round().sum() == 3
    assert np.corrcoef(*read_plot_points(run.directory, "Sent against received")[:, :2].T)[0,
                                                                                           1] > 0.98
    mhz, power = read_plot_points(run.directory, "The spectrum at the server")[:, :2].T
    assert power[abs(mhz) < 3.5].mean() > power[abs(mhz) > 4.3].mean() + 15
    assert "Receiver noise limited it" in " ".join(read_report_data(run.directory)["sentences"])
    assert "Weak channels" in " ".join(
        read_report_data(airsum("run", **SOFTMAX).directory)["sentences"])


def test_each_kind_of_directory_has_a_report(airsum, browser):
    failed = airsum("run", rounds=5, devices=2, channel__snr_db=-50, exit_code=1)
    overview, titles = open_report(browser, failed.directory)
    assert "did not finish" in overview and "Retried rounds" in titles
    assert failed.read_table()[0]["damage"] in get_texts(browser, "td")

    digital = airsum("run", **SOFTMAX, uplink="digital", link="model")
    assert open_report(browser, digital.directory)[1] >= {
        "The scheduler's queues", "Latency", "Power"}

    overview, titles = open_report(browser,
                                   airsum("calibrate", "--output=bench.json", devices=2).directory)
    assert "should reach an error of" in overview
    assert titles >= {"Phase against lead time", "The mixers' images", "Uplink over downlink: gain"}

    sweep = airsum("sweep", link="model", trials=9, rounds=40, sweep__targets=0.01,
                   sweep__channel__snr_db="0,10", sweep__power__scheme="cda-f,sci,minef")
    overview, titles = open_report(browser, sweep.directory)
    assert "54 trials at 6 points" in overview
    assert titles >= {"Learning", "Learning against energy", "Final score", "Energy to 0.01"}


def test_a_users_text_stays_text(airsum, browser):
    name = "<script>alert(1)<"
    run = airsum("run", rounds=2, directory=airsum.working_directory / name / "script>")
    assert open_report(browser, run.directory) and get_texts(browser, "h1") == ["script>"]
    labels = ["=1+1", "<script>alert(1)</script>"]
    (airsum.working_directory / "t.csv").write_text("\n".join(
        [",".join(labels), *(f"{x},{x * x}" for x in range(20))]))
    sweep = airsum("sweep", link="model", rounds=3, task__data="t.csv",
                   sweep__task__label=",".join(labels),
                   directory=airsum.working_directory / "<img src=x onerror=alert(1)>")
    open_report(browser, sweep.directory)
    assert get_texts(browser, "h1") == [sweep.directory.name]
    assert set(labels) <= set(get_texts(browser, "td")) & set(get_texts(browser, "svg text"))
    assert sweep.read_table("results.csv")[0]["task.label"] == "'=1+1"
    for title in ("Learning", "Medians"):
        assert download_export(browser, airsum.working_directory, title,
                               "CSV").splitlines()[1].startswith("'=1+1,")


@pytest.mark.heavy
def test_a_long_run_has_a_small_report(airsum):
    run = airsum("run", link="model", rounds=100_000, devices=64, task__batch=2)
    assert (run.directory / "report.html").stat().st_size < 1e6
    rounds = read_plot_points(run.directory, "Learning")[:, 0]
    assert rounds[:100].tolist() == list(range(1, 101)) and rounds[-1] > 99_800


def test_the_command_regenerates_the_report_and_names_corrupt_records(airsum):
    directory = airsum("run", rounds=20).directory
    first = read_report_data(directory)
    table = (directory / "rounds.csv").read_text()
    for text in (table, "\ufeffRounds\r\n\r\n" + table.upper().replace(",", ";").rstrip()):
        (directory / "rounds.csv").write_text(text)
        (directory / "report.html").unlink()
        assert airsum.run_command("report", directory).stdout == f"{directory / 'report.html'}\n"
        assert read_report_data(directory) == first
    for text, message in ((table.replace("1,2,", "1,x,", 1), "round in row 3 must be a number"),
                          (table.replace("nmse_db", "error"), "no column 'nmse_db'")):
        (directory / "rounds.csv").write_text(text)
        assert message in airsum.run_command("report", directory, exit_code=2).stderr
    (directory / "rounds.csv").write_text(table + "1,21,1e")
    (directory / "summary.json").unlink()
    airsum.run_command("report", directory)
    assert "has not ended. It has executed 20 rounds" in read_report_data(directory)["sentences"][0]
    assert "no config.toml" in airsum.run_command("report", airsum.working_directory,
                                                  exit_code=2).stderr


@pytest.mark.parametrize("name", ["run-format-1", "sweep-format-1"])
def test_stored_directories_get_a_report(airsum, name):
    directory = shutil.copytree(airsum.root / "tests" / "data" / name,
                                airsum.working_directory / name)
    airsum.run_command("report", directory)
    assert len(read_plot_points(directory, "Learning")) > 1


def test_the_live_view_follows_a_run_and_ends_with_it(airsum, browser):
    run = airsum.start("run", "--live", rounds=10_000_000, threads=1).wait_for_text("live view")
    address, port, prefix = re.search(r"(http://127.0.0.1:(\d+)(/\w*))", run.stderr).groups()
    port = int(port)
    browser.get(address)
    seen = set()
    wait_until(lambda: seen.update(get_texts(browser, "#leading h2")) or len(seen) > 1,
               lambda: seen)
    assert get_texts(browser, "#leading td").count("aggregated") == 8
    assert "Learning" in get_texts(browser, "figure h2")

    def request_status(method, path, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request(method, path, headers={"Content-Length": "0", **headers})
        return connection.getresponse().status

    assert request_status("GET", "/") == request_status("GET", "/page.json") == 403
    assert request_status("GET", f"{prefix}/") == request_status("GET",
                                                                 f"{prefix}/page.json") == 200
    assert len(prefix) > 32 and request_status("GET", f"/{'0' * 32}/page.json") == 403
    assert request_status("GET", f"{prefix}/page.json", Host="elsewhere.example") == 403
    assert request_status("GET", f"{prefix}/config.toml") == request_status("POST",
                                                                            f"{prefix}/") == 404
    assert "cannot listen" in airsum.run_command("report", run.directory, "--live",
                                                 f"--port={port}", exit_code=1).stderr
    run.wait_for_exit(1, signal.SIGINT)
    wait_until(lambda: "No longer live" in get_texts(browser, "#live")[0], lambda: "the notice")
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", port)) != 0
