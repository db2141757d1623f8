#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process: runs /script in /results, and sends that folder out of the second port.
# If the guest has systemd, that takes over and runs this file again as guest.service.
/bin/busybox mkdir -p /proc /sys /dev /tmp /results /applets
[ $$ = 1 ] && /bin/busybox --install -s /applets
export PATH=/bin:/applets
if [ $$ = 1 ]; then
    mount -t proc proc /proc
    mount -t sysfs sysfs /sys
    mount -t devtmpfs dev /dev
    mount -t cgroup2 cgroup /sys/fs/cgroup
    chmod 1777 /tmp /results
    [ -e /bin/systemd ] && exec /bin/systemd --unit=guest.service
fi

(cd /results && sh /script)
dmesg >/results/dmesg

stty -F /dev/ttyS1 raw 115200
tar -cz results >/dev/ttyS1
poweroff -f
