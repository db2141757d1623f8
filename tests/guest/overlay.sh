# shellcheck shell=dash
# Records one program from overlayfs, in each state that gives its file another inode number.
insmod /bin/overlay.ko

# Layers on two file systems, or else on one.
overlay() {
    mkdir -p "/$1/lower" "/$1/top" "/$1/merged"
    mount -t tmpfs tmpfs "/$1/top"
    mkdir "/$1/top/upper" "/$1/top/work" "/$1/top/lower"
    if [ "$2" = one ]; then
        lower=/$1/top/lower
    else
        lower=/$1/lower
        mount -t tmpfs tmpfs "$lower"
    fi
    cp /bin/shares "$lower/untouched"
    cp /bin/shares "$lower/copied"
    cp /bin/shares "$lower/later"
    mount -t overlay overlay "/$1/merged" \
        -o "lowerdir=$lower,upperdir=/$1/top/upper,workdir=/$1/top/work,xino=$3"
    chmod 775 "/$1/merged/copied"
}

attach() {
    "$2" 60 &
    sleep 0.2
    chmod 775 "${3:-/bin/overlay.ko}"
    kiri-sampled -o "$1.trace" --duration 300ms --pid $! 2>>log
    kill $!
}

overlay plain one off
overlay xino two on
for layout in plain xino; do
    for file in untouched copied; do
        kiri-sampled -o "$layout-$file-launched.trace" -- "/$layout/merged/$file" 1 2>>log
        attach "$layout-$file-attached" "/$layout/merged/$file"
    done
    attach "$layout-later-attached" "/$layout/merged/later" "/$layout/merged/later"
done
