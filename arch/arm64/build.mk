ARCH_BPF_FLAGS := -D__TARGET_ARCH_arm64 -idirafter $(SYSROOT)/usr/include/aarch64-linux-gnu
# The tiny model finds constants from the pc alone, wherever in a page a body is put.
ARCH_HOOK_FLAGS := -mcmodel=tiny -mno-outline-atomics -mbranch-protection=none
