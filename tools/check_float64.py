"""Checks that the SYCL kernels for devices without float64 use none.

    python tools/check_float64.py python/hasten/libhasten_sycl.so

The module holds one SPIR-V image per kernel, which lists the capabilities that it needs. Only a
kernel that is instantiated for `double` may need float64; the others run on every device.
"""

import re
import struct
import subprocess
import sys
from pathlib import Path

HEADER = re.compile(rb"\x03\x02\x23\x07\x00[\x00-\x06]\x01\x00")
HEADER_BYTES = 20
EXTENSION, IMPORT, MEMORY_MODEL, ENTRY_POINT, CAPABILITY = 10, 11, 14, 15, 17
FLOAT64 = 10


def kernels(module):
    """Each kernel's mangled name, and whether it needs float64."""
    for header in HEADER.finditer(module):
        place, needs_float64 = header.start() + HEADER_BYTES, False
        while True:
            operation, words, first = struct.unpack_from("<HHI", module, place)
            if operation not in (EXTENSION, IMPORT, MEMORY_MODEL, ENTRY_POINT, CAPABILITY):
                break
            needs_float64 |= (operation, first) == (CAPABILITY, FLOAT64)
            if operation == ENTRY_POINT:
                yield module[place + 12 : module.index(0, place + 12)].decode(), needs_float64
            place += 4 * words


def main(path):
    found = dict(kernels(Path(path).read_bytes()))
    command = ["c++filt", "--no-recurse-limit"]
    names = subprocess.check_output(command, input="\n".join(found), text=True).splitlines()
    wide = [name for name, needs in zip(names, found.values(), strict=True) if needs]
    if not wide or not any("EmulatedDouble" in name for name in names):
        return f"{path} does not hold the kernels that were expected"
    print(f"{len(names) - len(wide)} of {len(names)} kernels need no float64")
    wrong = [
        name
        for name in wide
        if re.search("EmulatedDouble|gpu::Pair", name) or not re.search(r"[<,] ?double[,>]", name)
    ]
    return "\n".join(f"needs float64: {name}" for name in wrong) or None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
