"""Ten minutes of tracking over MAVLink in real time: `python tests/benchmarks/soak.py`.

Keep another core busy meanwhile. Prints the flight's figures, and its resident memory each minute.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

with tempfile.TemporaryDirectory() as folder:
    turns = np.linspace(0, 2 * np.pi * 49, 30_000)  # of a figure of eight: 180 m
    points = np.column_stack([0.6 * np.sin(turns), 2 + 0.3 * np.sin(2 * turns)])
    np.savetxt(Path(folder, "soak.csv"), points, delimiter=",")
    command = [sys.executable, "-m", "aeroctl", "fly", "soak.csv"]
    with subprocess.Popen(command, cwd=folder) as flight:
        while True:
            try:
                sys.exit(flight.wait(60))
            except subprocess.TimeoutExpired:
                status = Path(f"/proc/{flight.pid}/status").read_text()
                print("resident", re.findall(r"VmRSS:\s*(.*)", status)[0], flush=True)
