#!/bin/sh
# What the guest records. Each step leaves NAME.trace, NAME.log and NAME.status for test_kernels.py.
export KIRI_DEBUG_BPF=1

# begin NAME USER OPTION...: USER is "root", "user", or a user's capabilities such as "+bpf,+perfmon".
begin() {
    name=$1 become="/bin/setpriv --reuid 1000 --regid 1000 --clear-groups"
    case $2 in
    root) become='' ;;
    +*) become="$become --inh-caps $2 --ambient-caps $2" ;;
    esac
    shift 2
    $become kiri-sampled --frequency 499 --output "$name.trace" "$@" >"$name.log" 2>&1 &
    daemon=$!
}

finish() {
    wait $daemon
    echo $? >"$name.status"
    echo "$name is done at $(cut -d ' ' -f 1 /proc/uptime) s"
}

step() {
    begin "$@"
    finish
}

await_sampling() {
    while [ ! -e "$name.trace" ] && kill -0 $daemon; do
        usleep 100000
    done
}

stop() {
    kill $daemon
    finish
}

read_zeros='/bin/dd if=/dev/zero of=/dev/null bs=1M count=200 status=none'

uname -r >release
cp /bin/shares /bin/outsider

step shares root -- sh -c "shares 5; $read_zeros"
step counts +sys_admin --calls=row,column --table cost/2 --table strtol/str -- calls 1
step deep root --frequency 99 -- deep_stacks main 1000 large spin
step narrow root -- narrow

/bin/sleep 600 &
asleep=$!
sleeper 3000 &
sleeper=$!
step wall root --wall --pid $asleep,$sleeper --duration 1s
kill $asleep $sleeper

ifconfig lo up
step reasons root --wall -- reasons

echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir -p /sys/fs/cgroup/limited/inner
echo +cpu >/sys/fs/cgroup/limited/cgroup.subtree_control
echo 25000 100000 >/sys/fs/cgroup/limited/cpu.max
step quota root --wall -- \
    sh -c 'echo $$ >/sys/fs/cgroup/limited/inner/cgroup.procs; shares 1 & shares 1; wait'
cp /sys/fs/cgroup/limited/cpu.stat quota.stat

mkdir -p /sys/fs/cgroup/service/worker
begin cgroup root --cgroup /sys/fs/cgroup/service
await_sampling
sh -c 'echo $$ >/sys/fs/cgroup/service/worker/cgroup.procs; exec shares 1'
outsider 1
stop

begin all root --all
await_sampling
for _ in 1 2 3; do
    for _ in $(seq 10); do
        unshare -n true # tearing a network namespace down is work for a kernel thread
    done
    shares 1 &
    wait $!
    echo $! >>all.pids
done
stop

step forbidden user -- shares 1
step forbidden_with_capabilities +bpf,+perfmon -- shares 1

sysctl -qw kernel.perf_event_paranoid=2
step unprivileged user -- sh -c "shares 3; $read_zeros"
step narrow_unprivileged user -- narrow

sysctl -qw kernel.kptr_restrict=2
step capabilities +bpf,+perfmon --wall -- sh -c "/bin/sleep 0.2; $read_zeros"

sysctl -qw kernel.perf_event_max_sample_rate=250
step throttled root --frequency 2000 -- shares 2
