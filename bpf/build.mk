PACKAGES_build += clang bpftool

BPF_CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
BPF_FLAGS := -target bpf -mcpu=v3 -I. -Iarch/$(ARCH) $(ARCH_BPF_FLAGS)

# bpf/NAME.bpf.c is embedded in the header NAME.skel.h.
GENERATED += $(patsubst bpf/%.bpf.c,$(BUILD)/generated/%.skel.h,$(wildcard bpf/*.bpf.c))

$(BUILD)/generated/%.skel.h: bpf/%.bpf.c $(shell find bpf arch -name '*.h')
	@mkdir -p $(@D)
	$(BPF_CLANG) $(BPF_FLAGS) -O2 -g -Wall -Wextra -Werror -c -o $(@D)/$*.debug.o $<
	$(BPFTOOL) gen object $(@D)/$*.bpf.o $(@D)/$*.debug.o
	$(BPFTOOL) gen skeleton $(@D)/$*.bpf.o name $*_bpf > $@

tidy/bpf/%: TIDY_FLAGS = $(BPF_FLAGS)
