ARM64_CC ?= aarch64-linux-gnu-gcc
PACKAGES_arm64 += gcc-aarch64-linux-gnu g++-aarch64-linux-gnu qemu-system-arm mmdebstrap cpio \
	golang-go default-jdk-headless

.PHONY: arm64 test-arm64

arm64:
	@$(PARALLEL) -s BUILD=$(BUILD)/arm64 CC='$(ARM64_CC)' OBJCOPY=aarch64-linux-gnu-objcopy \
		LD=aarch64-linux-gnu-ld SYSROOT="$$($(AS_ROOT) $(PYTHON) tests/arm64/emulate)" test-programs
