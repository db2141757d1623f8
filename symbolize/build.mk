PACKAGES_test += debuginfod iproute2
DEB_RECOMMENDS += libdebuginfod1

PROGRAMS += $(BUILD)/bin/kiri-symbolize

$(BUILD)/bin/kiri-symbolize: $(call objects,symbolize/main.c $(call sources,symbolize)) \
		$(ARCHIVES_daemon) | $(BUILD)/bin/kiri-helper
	$(LINK) $(LIBS_arch)

$(call objects,symbolize/main.c): symbolize/help.txt
