import struct

import pytest

from support.fuzzing import fuzz


def named(name, padding):
    return struct.pack("<H", len(name) + 1) + name + bytes(1 + padding)


@pytest.mark.full
def test_fuzz_parsers(tmp_path):
    seeds = [
        struct.pack("<QQII", 1, 4096, 1, 64) + named(b"m", 6) + struct.pack("<III", 0, 32, 1) +
        named(b"'a\\'b\\012':f/2", 2) + struct.pack("<II", 8, 7) + named(b"m.erl", 2),
        b"MAlonzzoziCodeziQfZZ45ZZ_dzuslowzq45zqreversezu12_info",
        b"base_DataziMapziInternal_zdfShowZ3Tz3bbUzuzdcshow_con_info",
        b"10 20 JS:*f file:///a.js:1:2", b"10 20 py::f:/a.py",
    ]
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    for index, seed in enumerate(seeds):
        (corpus / str(index)).write_bytes(seed)
    fuzz(corpus, ["tests/daemon/runtimes/parsers_fuzz.c", "daemon/runtimes/beam/module.c",
                  "objects/haskell/names.c", "daemon/runtimes/perf_map/line.c",
                  "daemon/unwind/live_code.c", "arch/inference.c", "arch/emulator.c",
                  "daemon/core/*.c", "arch/machine_code.c", "arch/x86_64/*.c",
                  "arch/x86_64/runtimes/beam_transfers.c", "lib/base/*.c"], "-lutf8proc",
         "-lZydis", "-lbpf")
