"""Builds and runs a libFuzzer target: briefly, or as a real search with KIRI_FUZZ_SECONDS=600."""
import os

from support.programs import BUILD, ROOT, require, run

SECONDS = int(os.environ.get("KIRI_FUZZ_SECONDS", 3))


def fuzz(corpus, sources, *libraries):
    """`sources` are globs from the project's root; `corpus` is a scratch folder of seeds."""
    program = corpus.parent / "fuzzer"
    assert all(any(ROOT.glob(glob)) for glob in sources), sources
    files = [path for glob in sources for path in ROOT.glob(glob) if path.name != "main.c"]
    run(require("clang"), "-g", "-O1" if SECONDS > 60 else "-O0", "-fno-sanitize-recover=all",
        "-fsanitize=fuzzer,address,undefined", f"-I{ROOT}", f"-I{ROOT}/arch/{os.uname().machine}",
        f'-DKIRI_GENERATED="{BUILD}/generated"', "-D_GNU_SOURCE", '-DKIRI_VERSION=""',
        "-o", program, *files, *libraries, timeout=600)
    log = run(program, f"-max_total_time={SECONDS}", "-seed=1", "-timeout=30", corpus,
              cwd=corpus.parent, timeout=SECONDS + 120).stderr
    print(*log.splitlines()[-2:], sep="\n")
    assert "DONE" in log
