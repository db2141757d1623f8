#!/bin/sh
# Loads each form of the BPF programs. The verifier sees only what the options leave in.
record() {
    name=$1
    shift
    kiri-sampled --frequency 499 --output "$name.trace" "$@" >"$name.log" 2>&1
    echo $? >"$name.status"
}

record plain -- shares 2
record everything --wall --alloc --event page-faults --table strtol/str -- calls 1
record cgroup --cgroup /sys/fs/cgroup --duration 10ms
record all --all --wall --duration 10ms
