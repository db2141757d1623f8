PACKAGES_build += libbpf-dev libelf-dev libdw-dev

ARCHIVES_daemon := $(BUILD)/lib/daemon.a $(ARCHIVES_lib)
LIBS_daemon := -lbpf -ldw -lelf $(LIBS_lib)

$(BUILD)/lib/daemon.a: $(call objects,$(call sources,daemon))

include $(wildcard daemon/*/build.mk)
