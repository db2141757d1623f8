PACKAGES_build += libelf-dev libdw-dev libiberty-dev libdeflate-dev liblzma-dev libseccomp-dev
PACKAGES_build += libdebuginfod-dev zlib1g-dev
PACKAGES_test += g++ binutils llvm clang xz-utils musl-tools
PACKAGES_test += $(if $(filter-out 12,$(DEBIAN_RELEASE)),binutils-gold)
PACKAGES_full += lld mold dwz rustc golang-go libc6-dbg

ARCHIVES_objects := $(BUILD)/lib/objects.a $(ARCHIVES_arch)
LIBS_objects := -ldw -lelf -liberty -ldeflate -lz -llzma -lseccomp $(LIBS_arch)

$(BUILD)/lib/objects.a: $(call objects,$(call sources,objects))

PROGRAMS += $(BUILD)/bin/kiri-helper

$(BUILD)/bin/kiri-helper: $(call objects,objects/helper/main.c) $(ARCHIVES_objects)
	$(LINK) $(LIBS_objects)

$(call objects,objects/helper/main.c): objects/helper/help.txt
