#!/busybox sh
# shellcheck shell=dash
# The guest's first process. /shares lists the system, a folder to write in, and others to read.
/busybox mkdir -p /proc /sys /dev /tmp /applets /system /bin /sbin /lib /usr /etc /run
/busybox --install -s /applets
export PATH=/applets
chmod 755 /
chmod 1777 /tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t cgroup2 cgroup /sys/fs/cgroup
mkdir -p /dev/shm /dev/pts
mount -t tmpfs -o mode=1777 shm /dev/shm
mount -t devpts pts /dev/pts
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
# Shared files get the host's time, which must not look like a change after they were mapped.
date -s "@$(($(date +%s) + 86400))" >/dev/null
ifconfig lo up
sysctl -qw kernel.perf_event_paranoid=2
for module in /*.ko; do
    [ -e "$module" ] && insmod "$module"
done

number=0
while read -r path; do
    cache=loose
    [ $number = 0 ] && path=/system
    # With a cache, a stat of a file that is being written can zero its start.
    [ $number = 1 ] && cache=none work=$path
    mkdir -p "$path"
    mount -t 9p -o "trans=virtio,msize=512000,access=client,cache=$cache" "share$number" "$path"
    number=$((number + 1))
done </shares
for folder in bin sbin lib usr etc; do
    mount --bind "/system/$folder" "/$folder"
done

export PATH=/host:/usr/bin:/bin:/usr/lib/jvm/java-17-openjdk-arm64/bin:/applets
export HOME="$work" LANG=C.UTF-8 HOST_FOLDER="$work"
{ sh /command; echo $? >"$work/status"; } 2>&1 </dev/null | cat &
wait
dmesg | grep -A20 'WARNING:\|BUG:' && echo 1 >"$work/status"
sync
poweroff -f
