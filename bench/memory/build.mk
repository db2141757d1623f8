PACKAGES_bench += heaptrack g++ redis-tools

.PHONY: bench-memory

bench-memory: deps-bench
	@$(PARALLEL) -s all
	$(AS_ROOT) env KIRI_BUILD=$(abspath $(BUILD)) $(PYTHON) bench/memory/run $(BENCH)
