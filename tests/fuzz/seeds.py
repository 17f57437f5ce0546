"""Writes valid inputs for each parser of parsers.cpp into DIRECTORY/PARSER/corpus."""

import gzip
import io
import json
import shutil
import struct
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"


def encode_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def encode_interference(datatype, samples):
    metadata = {"global": {"core:datatype": datatype, "core:sample_rate": 2e7}}
    return json.dumps(metadata).encode() + b"\0" + samples.tobytes()


# FrameSetup and FrameCommand, as docs/backhaul.md specifies them.
frame_commands = [
    struct.pack("<BIB7id?if", 1, 1, 0, 256, 32, 200, 6, 4, 0, 40, 1e-5, True, 3, 0.25),
    struct.pack("<BIB2q9H3f", 7, 1, 0, 1000, 9000, *9 * [1], 0.01, 1, 5)
    + struct.pack("<?H2d2iH??", True, 1, -20, 1, 500, 500, 0, False, False)
    + struct.pack("<HB2I?qdB2f", 1, 1, 0, 10, True, 500, 1e-6, 1, 0.1, 0.2)]
labels = struct.pack(">II", 0x801, 8) + bytes(range(8))
images = struct.pack(">IIII", 0x803, 8, 2, 2) + bytes(32)
pattern = b"#0X" + 64 * b"0" + b"\r\n"
tables = ["run-format-1/rounds.csv", "run-format-1/devices-sampled.csv",
          "run-format-1/snapshot.json",
          "run-format-1/summary.json", "sweep-format-1/results.csv", "sweep-format-1/curves.csv"]
seeds = {
    "npy": [encode_npy(np.ones((2, 3), "f4")), encode_npy(np.ones((3, 2), ">f8").T)],
    "idx": [labels + images, labels + gzip.compress(images)],
    "cifar": [bytes(3073)],
    "table": [b"Title\n\na;b;label\n" + b"1,5;2;x\n3;4,5;Y\n" * 5,
              b",a,b\n" + b'0,"1",2\r\n1,3,4\r\n' * 5],
    "packets": [bytes(8), *(struct.pack("<QiB", 1, 1, kind) + 99 * b"\1" for kind in range(8)),
                *(struct.pack("<Qi", 1, 1) + command for command in frame_commands)],
    "backhaul": [bytes([direction, kind]) + bytes(size) for direction in (0, 1) for kind in range(5)
                 for size in (0, 17, 36)] + [b"\1\4" + command for command in frame_commands],
    "calibration": [(DATA / "calibration-format-1.json").read_bytes()],
    "recording": [path.read_bytes() + b"\0" + path.with_suffix(".sigmf-data").read_bytes()
                  for path in DATA.glob("*/*.sigmf-meta")],
    "interference": [encode_interference("cf32_le", np.ones(4000, "<c8")),
                     encode_interference("ci16_be", np.ones(8000, ">i2"))],
    "trace": [encode_npy(np.ones((3, 2, 1, 2), "c8")), encode_npy(np.ones((2, 1, 3, 1), "c16").T)],
    "checkpoint": [path.read_bytes()[18:19] + path.read_bytes()[26:]
                   for path in DATA.glob("*/checkpoint.bin")],
    "settings": [path.read_bytes()
                 for path in [*ROOT.glob("examples/**/*.toml"), *DATA.glob("*/*.toml")]],
    "panel": [b"Banner\n" + pattern + b"#OK\n" + pattern],
    "directory": [bytes([n]) + (DATA / name).read_bytes() for n, name in enumerate(tables)],
}

for parser, inputs in seeds.items():
    corpus = Path(sys.argv[1], parser, "corpus")
    corpus.mkdir(parents=True, exist_ok=True)
    for n, content in enumerate(inputs):
        (corpus / f"seed{n}").write_bytes(content)
shutil.copytree(DATA, Path(sys.argv[1], "directory"), dirs_exist_ok=True)
