PACKAGES_build += libzydis-dev

ARCHIVES_arch := $(BUILD)/lib/arch.a $(ARCHIVES_lib)
LIBS_arch := -lZydis $(LIBS_lib)

$(BUILD)/lib/arch.a: $(call objects,$(call sources,arch/x86_64))
