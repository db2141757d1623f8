.PHONY: bench-calls

# BENCH='--rounds 2' passes options on.
bench-calls: deps-bench
	@$(PARALLEL) -s all
	$(AS_ROOT) env KIRI_BUILD=$(abspath $(BUILD)) $(PYTHON) bench/calls/run $(BENCH)
