# The folder that fulfils arch.h. Its headers are included as "machine/NAME.h".
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m)))
ARCH := $(ARCH:aarch64=arm64)
$(if $(wildcard arch/$(ARCH)/build.mk),,$(error there is no port to '$(ARCH)'; see arch/PORTING.md))
include arch/$(ARCH)/build.mk

KIRI_CPPFLAGS += -Iarch/$(ARCH)
ARCHIVES_arch := $(BUILD)/lib/arch.a $(ARCHIVES_lib)
LIBS_arch := $(ARCH_LIBS) $(LIBS_lib)

$(BUILD)/lib/arch.a: $(call objects,$(wildcard arch/*.c) $(call sources,arch/$(ARCH))) \
	$(patsubst %.S,$(BUILD)/obj/%.o,$(shell find arch/$(ARCH) -name '*.S'))

# They run in the target, so they take none of the user's flags.
BODIES := $(BUILD)/generated/hook_body.bin $(BUILD)/generated/table_body.bin
HOOK_FLAGS := -O2 -std=gnu11 $(WARNINGS) -fPIE -fvisibility=hidden -ffreestanding -fno-builtin \
	-fno-stack-protector -fno-jump-tables -fno-asynchronous-unwind-tables -mgeneral-regs-only \
	-nostdlib -static -Wl,--build-id=none $(ARCH_HOOK_FLAGS)

$(BUILD)/generated/hook_body.bin: arch/hooks/body.c arch/$(ARCH)/patch/hook_entry.s
$(BUILD)/generated/table_body.bin: arch/hooks/table_body.c arch/table_memory.c
$(BUILD)/generated/table_body.bin: HOOK_FLAGS += -include arch/table_memory.c -ffunction-sections -Wl,--gc-sections
$(BODIES): arch/hooks/body.ld $(wildcard arch/*.h arch/$(ARCH)/machine/*.h) | $(CHECKED)
	@mkdir -p $(@D)
	$(CC) $(KIRI_CPPFLAGS) $(HOOK_FLAGS) -o $(@:.bin=.elf) -T arch/hooks/body.ld \
		$(filter arch/hooks/%.c %.s,$^)
	$(OBJCOPY) -O binary -j .text $(@:.bin=.elf) $@

$(call objects,arch/emitter.c): $(BODIES)

# Each architecture lists, as patterns, the words that no other folder may use.
NEUTRAL_FILES = $(filter-out $(addsuffix %,$(wildcard arch/*/)) tests/% bench/%,$(C_FILES))

.PHONY: lint-arch
lint-arch:
	@! grep -HnE $(addprefix -f ,$(wildcard arch/*/own-words)) $(NEUTRAL_FILES) /dev/null || \
		{ echo "these lines belong behind arch/arch.h"; exit 1; }
