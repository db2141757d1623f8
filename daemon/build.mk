PACKAGES_build += libbpf-dev
PACKAGES_test += binutils util-linux mount
PACKAGES_full += linux-perf
# What PostgreSQL and nginx need. They are only unpacked, as installing them would start a service.
PACKAGES_full += libpq5 libxml2 libxslt1.1 libreadline8 tzdata

ARCHIVES_daemon := $(BUILD)/lib/daemon.a $(ARCHIVES_objects)
LIBS_daemon := -lbpf $(LIBS_arch)

$(BUILD)/lib/daemon.a: $(call objects,$(call sources,daemon))

PROGRAMS += $(BUILD)/bin/kiri-sampled

$(BUILD)/bin/kiri-sampled: $(call objects,daemon/main.c) $(ARCHIVES_daemon) | $(BUILD)/bin/kiri-helper
	$(LINK) $(LIBS_daemon)

$(call objects,daemon/options.c): daemon/help.txt
$(call objects,daemon/source/bpf_sampler.c): $(BUILD)/generated/sampler.bpf.o
$(call objects,daemon/process/kernel_code.c): $(BUILD)/generated/kernel_names.bpf.o
$(call objects,daemon/inject/tables/keeper.c): $(BUILD)/generated/tables.bpf.o

include $(wildcard daemon/*/build.mk daemon/*/*/build.mk)
