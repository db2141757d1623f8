.PHONY: bench-gate

$(BUILD)/bench/gate-workload: $(call objects,bench/gate/workload_main.c)
	$(LINK)

# BENCH='--load 0' passes options on.
bench-gate:
	@$(PARALLEL) -s all $(BUILD)/bench/gate-workload
	$(AS_ROOT) env KIRI_BUILD=$(abspath $(BUILD)) $(PYTHON) bench/gate/run $(BENCH)
