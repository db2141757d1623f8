PACKAGES_build += libjansson-dev
PACKAGES_test += erlang-base erlang-tools linux-perf tmux

ARCHIVES_analyzer := $(BUILD)/lib/analyzer.a $(ARCHIVES_lib)
LIBS_analyzer := -ljansson $(LIBS_lib)
OBJECTS_analyzer := $(call objects,$(call sources,analyzer))

include $(wildcard analyzer/report/*/build.mk)

$(BUILD)/lib/analyzer.a: $(OBJECTS_analyzer)

PROGRAMS += $(BUILD)/bin/kiri-analyze

$(BUILD)/bin/kiri-analyze: $(call objects,analyzer/main.c) $(ARCHIVES_analyzer)
	$(LINK) $(LIBS_analyzer)

$(call objects,analyzer/model/tally/wait_roles.c): analyzer/model/tally/wait_roles.txt
$(call objects,analyzer/options.c): analyzer/usage.txt
