PACKAGES_build += libzydis-dev
ARCH_LIBS := -lZydis
ARCH_BPF_FLAGS := -D__TARGET_ARCH_x86 -idirafter /usr/include/x86_64-linux-gnu
ARCH_HOOK_FLAGS := -fcf-protection=none
