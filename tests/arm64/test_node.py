"""Debian 13's node 20, in a root of its own."""
import json

import pytest

from support.programs import ROOT, require, run
from support.recording import SAMPLED, share
from support.traces import folded, profile

NAMES = {"large": "Cart.large", "medium": "medium", "small": "small"}
INSIDE = 'mount --bind /proc "$0/proc"; mount --bind "$1" "$0/tmp"; shift; exec chroot "$0" "$@"'


@pytest.mark.full
@pytest.mark.parametrize("flags", [[], ["--jitless"]], ids=["optimised", "interpreted"])
def test_known_shares(tmp_path, flags):
    root = run(require("unpack-node"), timeout=600).stdout.strip()
    used = json.loads(run(SAMPLED, "--", "unshare", "--mount", "sh", "-euc", INSIDE, root,
                          ROOT / "tests/daemon/runtimes/programs", "/usr/bin/node", *flags,
                          "/tmp/shares.js", 6, "plain", cwd=tmp_path).stdout)
    stacks = folded(tmp_path / "kiri.trace")
    ours = {name: share(stacks, "_start", "shares.js:round", f"shares.js:{label}")
            for name, label in NAMES.items()}
    for name in ours:
        assert ours[name] / sum(ours.values()) == pytest.approx(
            used[name] / sum(used[each] for each in ours), abs=0.04)
    assert share(stacks, "shares.js:spin", "shares.js:mix") > 20
    # The daemon, on this one slow CPU, is still reading node's tables while that starts.
    duration = profile(tmp_path / "kiri.trace")["summary"]["duration"]
    later = folded("--from", f"{duration // 1_300_000}ms", tmp_path / "kiri.trace")
    assert share(later, "[truncated]") + share(later, "[unknown]") < 2
