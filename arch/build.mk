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

# Each architecture lists, as patterns, the words that no other folder may use.
NEUTRAL_FILES = $(filter-out $(addsuffix %,$(wildcard arch/*/)) tests/% bench/%,$(C_FILES))

.PHONY: lint-arch
lint-arch:
	@! grep -HnE $(addprefix -f ,$(wildcard arch/*/own-words)) $(NEUTRAL_FILES) /dev/null || \
		{ echo "these lines belong behind arch/arch.h"; exit 1; }
