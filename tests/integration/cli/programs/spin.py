"""`spin.py THREADS PROCESSES [NAME]` keeps that many busy, until standard input ends."""

import hashlib
import os
import sys
import threading
from pathlib import Path


def spin():
    block = bytes(64 << 20)
    while True:
        hashlib.sha256(block)  # Outside Python's lock.


threads, processes = int(sys.argv[1]), int(sys.argv[2])
if sys.argv[3:]:
    Path("/proc/self/comm").write_bytes(os.fsencode(sys.argv[3]))
for _ in range(processes - 1):
    if os.fork() == 0:
        break
for _ in range(threads):
    threading.Thread(target=spin, daemon=True).start()
os.write(1, b"ready\n")
sys.stdin.read()
os._exit(0)
