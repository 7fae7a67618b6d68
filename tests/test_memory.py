import platform
import subprocess
import sys

import pytest

FRAGMENTED = """
from stainwise.memory import give_back_memory
def resident():
    return int(open("/proc/self/statm").read().split()[1])
blocks = [bytearray(b"1") * 100_000 for _ in range(1000)]
kept = blocks[::20] + blocks[-1:]
del blocks
before = resident()
give_back_memory()
print(resident() / before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other C libraries need no help")
def test_freed_memory_between_live_blocks_goes_back():
    done = subprocess.run([sys.executable, "-c", FRAGMENTED], capture_output=True, text=True, check=True)
    assert float(done.stdout) < 0.5
