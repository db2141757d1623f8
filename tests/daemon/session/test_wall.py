"""--wall charges time off the CPU to the stack that waited."""
import time

import pytest

from support.programs import run
from support.recording import SAMPLED, build, record, running, share
from support.traces import SECOND, folded, profile, seconds_under

pytestmark = pytest.mark.slow


def test_sleeper(case, tmp_path):
    stacks = folded(record(tmp_path, "--wall", "--", case("sleeper")))
    # A busy machine truly adds these.
    stacks = {stack: count for stack, count in stacks.items() if "[waiting for a CPU]" not in stack}
    assert share(stacks, "main", "waiting") == pytest.approx(75, abs=5)
    assert share(stacks, "main", "working") == pytest.approx(25, abs=5)


def test_a_thread_blocked_from_before_attach_to_after_the_end(tmp_path):
    source = tmp_path / "stuck.c"
    source.write_text("#include <pthread.h>\n#include <unistd.h>\n"
                      "void *stuck(void *unused) { pause(); return unused; }\n"
                      "int main(void) { pthread_t thread; pthread_create(&thread, 0, stuck, 0);\n"
                      "return pthread_join(thread, 0) != 0; }\n")
    with running(build(source, tmp_path)) as target:
        time.sleep(0.2)
        report = profile(record(tmp_path, "--wall", "--pid", target.pid, "-d", "1.3s"))
    length = report["summary"]["duration"] / SECOND
    assert seconds_under(report, "stuck") == pytest.approx(length, rel=0.05)
    assert seconds_under(report, "main") == pytest.approx(length, rel=0.05)
    assert report["summary"]["truncated"]["samples"] == 0


def test_very_many_short_waits_are_sampled_without_bias(case, tmp_path):
    output = run(SAMPLED, "--wall", "--", case("ping_pong"), cwd=tmp_path).stdout
    elapsed, napped, switches = map(float, output.split())
    report = profile(cwd=tmp_path)
    assert report["summary"]["lost"] == 0
    assert report["summary"]["recorded"]["samples"] < min(30000, switches / 3)
    assert seconds_under(report, "nap") == pytest.approx(napped, rel=0.03)
    assert seconds_under(report, "volley") == pytest.approx(elapsed - napped, rel=0.08)
    # Its long waits, during the naps, are at the very place of its short ones.
    assert seconds_under(report, "echo") == pytest.approx(elapsed, rel=0.08)
