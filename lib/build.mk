PACKAGES_build += libzstd-dev libxxhash-dev libutf8proc-dev
PACKAGES_test += zstd

ARCHIVES_lib := $(BUILD)/lib/common.a
LIBS_lib := -lzstd -lutf8proc -lm

$(ARCHIVES_lib): $(call objects,$(call sources,lib))

$(call objects,lib/origin/rule_table.c): lib/origin/rules.txt
