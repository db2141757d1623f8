PACKAGES_test += g++ clang zstd
PACKAGES_full += qemu-system-x86 busybox-static cpio util-linux
