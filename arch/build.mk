# The folder that fulfils arch.h. Its headers are included as "machine/NAME.h".
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
ARCH := $(ARCH:aarch64=arm64)
$(if $(wildcard arch/$(ARCH)/build.mk),,$(error there is no port to '$(ARCH)'; see arch/PORTING.md))
include arch/$(ARCH)/build.mk

KIRI_CPPFLAGS += -Iarch/$(ARCH)
ARCHIVES_arch := $(BUILD)/lib/arch.a $(ARCHIVES_lib)
LIBS_arch := $(ARCH_LIBS) $(LIBS_lib)

$(BUILD)/lib/arch.a: $(call objects,$(wildcard arch/*.c) $(call sources,arch/$(ARCH))) \
	$(patsubst %.S,$(BUILD)/obj/%.o,$(shell find arch/$(ARCH) -name '*.S'))

$(BUILD)/obj/arch/%.o: arch/%.S
	@mkdir -p $(@D)
	$(CC) $(KIRI_CPPFLAGS) $(CPPFLAGS) -MMD -MP -c -o $@ $<

# It runs in the target, so it takes none of the user's flags.
HOOK_BODY := $(BUILD)/generated/hook_body.bin
HOOK_FLAGS := -O2 -std=gnu11 -Wall -Wextra -fPIE -fvisibility=hidden -ffreestanding -fno-builtin \
	-fno-stack-protector -fno-jump-tables -fno-asynchronous-unwind-tables -mgeneral-regs-only \
	-nostdlib -static -Wl,--build-id=none $(ARCH_HOOK_FLAGS)
GENERATED += $(HOOK_BODY)

$(HOOK_BODY): arch/hooks/body.ld arch/hooks/body.c arch/$(ARCH)/patch/hook_entry.s \
		$(wildcard arch/hook*.h arch/$(ARCH)/machine/*.h)
	@mkdir -p $(@D)
	$(CC) $(KIRI_CPPFLAGS) $(HOOK_FLAGS) -o $(@:.bin=.elf) -T $(filter-out %.h,$^)
	$(OBJCOPY) -O binary -j .text $(@:.bin=.elf) $@

$(call objects,arch/$(ARCH)/patch/hooks.c): $(HOOK_BODY)
$(call objects,arch/$(ARCH)/patch/hooks.c): KIRI_CPPFLAGS += -Wa,-I$(BUILD)/generated

# Each architecture lists, as patterns, the words that no other folder may use.
NEUTRAL_FILES = $(filter-out $(addsuffix %,$(wildcard arch/*/)) tests/% bench/%,$(C_FILES))

.PHONY: lint-arch
lint-arch:
	@! grep -HnE $(addprefix -f ,$(wildcard arch/*/own-words)) $(NEUTRAL_FILES) /dev/null || \
		{ echo "these lines belong behind arch/arch.h"; exit 1; }
