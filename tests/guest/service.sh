#!/bin/sh
# Starts and stops the shipped unit under systemd, while another user's programs run.
systemctl start kiri-sampled
daemon=$(systemctl show --value --property MainPID kiri-sampled)
until ls /var/lib/kiri/*.partial >/dev/null 2>&1 || ! kill -0 "$daemon"; do
    usleep 100000
done

mkdir -p /home/user
cp /bin/shares /home/user/shares
chown -R 1000 /home/user
chmod 700 /home/user /home/user/shares
/bin/setpriv --reuid 1000 --regid 1000 --clear-groups \
    sh -c '/home/user/shares 3; /bin/dd if=/dev/zero of=/dev/null bs=1M count=200 status=none'

while read -r pid; do
    cp "/proc/$pid/status" "status.$pid"
done </sys/fs/cgroup/system.slice/kiri-sampled.service/cgroup.procs
systemctl stop kiri-sampled
systemctl show --value --property Result kiri-sampled >result
cp -r /var/lib/kiri/. traces
