ARM64_CC ?= aarch64-linux-gnu-gcc
PACKAGES_arm64 += gcc-aarch64-linux-gnu g++-aarch64-linux-gnu qemu-system-arm mmdebstrap cpio \
	golang-go default-jdk-headless
PACKAGES_lint += libc6-dev-arm64-cross
EMULATE = $(AS_ROOT) env KIRI_BUILD=$(abspath $(BUILD)) $(PYTHON) tests/arm64/emulate

.PHONY: arm64 test-arm64 test-arm64-runtimes

arm64: deps-test deps-arm64
	@$(PARALLEL) -s all
	@$(PARALLEL) -s BUILD=$(BUILD)/arm64 CC='$(ARM64_CC)' OBJCOPY=aarch64-linux-gnu-objcopy \
		LD=aarch64-linux-gnu-ld SYSROOT="$$($(EMULATE))" test-programs

test-arm64: arm64
	@$(PARALLEL) -s --output-sync arm64-guest-4k arm64-guest-16k

test-arm64-runtimes: arm64 arm64-guest-runtimes

# Runs the tests that tests/arm64/NAME.list names.
arm64-guest-%:
	$(EMULATE) $(if $(filter 16k,$*),--pages 16k) -- python3 -m pytest -q \
		$(foreach test,$(shell grep -v '^#' tests/arm64/$*.list),'$(test)')

tidy/arch/arm64/% tidy/tests/arm64/%: TIDY_FLAGS = --target=aarch64-linux-gnu -Iarch/arm64 \
	$(filter-out -Iarch/%,$(KIRI_CPPFLAGS)) -std=gnu11 -Itests/cases \
	-isystem /usr/aarch64-linux-gnu/include
