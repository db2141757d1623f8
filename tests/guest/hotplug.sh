#!/bin/sh
# Takes the second CPU away and back during a recording, and then runs a program on it.
online=/sys/devices/system/cpu/cpu1/online

# record NAME BECOME...: leaves NAME.trace, NAME.log and NAME.status.
record() {
    name=$1
    shift
    mkfifo -m 666 /tmp/go
    "$@" kiri-sampled --frequency 299 --output "$name.trace" -- \
        sh -c 'read go </tmp/go; taskset 2 shares 5' >"$name.log" 2>&1 &
    daemon=$!
    while [ ! -e "$name.trace" ] && kill -0 $daemon; do
        usleep 100000
    done
    echo 0 >$online
    echo 1 >$online
    echo >/tmp/go
    wait $daemon
    echo $? >"$name.status"
    rm /tmp/go
}

uname -r >release
record returned env
echo 0 >$online
record added env
sysctl -qw kernel.perf_event_paranoid=2
echo 0 >$online
record unprivileged /bin/setpriv --reuid 1000 --regid 1000 --clear-groups
