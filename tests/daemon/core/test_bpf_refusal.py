from support.programs import BUILD, require, run

WILD_READ = """
long address;
__attribute__((section("syscall"))) int wild(void) { return *(int *)address; }
"""


def test_a_verifiers_refusal_is_quoted_and_not_blamed_on_the_kernels_age(tmp_path):
    run(require("clang"), "-target", "bpf", "-O2", "-g", "-c", "-x", "c", "-o", tmp_path / "o", "-",
        input=WILD_READ)
    message = run(BUILD / "tests/daemon/core/load_tool", tmp_path / "o").stdout
    assert "verifier refused" in message and "invalid mem access" in message
    assert "or later" not in message
