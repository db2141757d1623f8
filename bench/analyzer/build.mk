.PHONY: bench-analyzer

$(BUILD)/bench/generate-trace: $(call objects,bench/analyzer/generate_main.c) $(ARCHIVES_lib)
	$(LINK) $(LIBS_lib)

bench-analyzer: $(BUILD)/bench/generate-trace $(BUILD)/bin/kiri-analyze
	KIRI_BUILD=$(abspath $(BUILD)) bench/analyzer/run
