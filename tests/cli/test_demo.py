import os
import re
import subprocess
import sys

import psutil


def test_the_demo_learns_and_cleans_up(tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path), "TEMP": str(tmp_path)}
    command = [sys.executable, "-m", "fluidhost", "demo"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True) as demo:
        next(line for line in demo.stdout if "udp://" in line)
        (daemon, *_) = psutil.Process(demo.pid).children()
        shown = demo.stdout.read()
    assert demo.returncode == 0 and not daemon.is_running() and not list(tmp_path.iterdir())
    paused, resumed, stopped = map(int, re.findall(r"/net/(?:pause|resume|stop)  ->  (\d+)", shown))
    assert 0 < paused == resumed < stopped
    assert int(re.search(r"Result: (\d+)%", shown)[1]) >= 90
