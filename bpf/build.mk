PACKAGES_build += clang

BPF_CLANG ?= clang
BPF_FLAGS := -target bpf -mcpu=v3 -I. -Iarch/$(ARCH) $(ARCH_BPF_FLAGS) \
	-idirafter $(SYSROOT)/usr/include $(if $(SYSROOT),-nostdlibinc)

# The daemon embeds these.
BPF_OBJECTS := $(patsubst bpf/%.c,$(BUILD)/generated/%.o,$(wildcard bpf/*.bpf.c))

$(BPF_OBJECTS): $(BUILD)/generated/%.o: bpf/%.c $(shell find bpf arch -name '*.h') | $(CHECKED)
	@mkdir -p $(@D)
	$(BPF_CLANG) $(BPF_FLAGS) -O2 -g $(WARNINGS) -c -o $@ $<

tidy/bpf/%: TIDY_FLAGS = $(BPF_FLAGS)
