PACKAGES_bench += elixir erlang-tools

.PHONY: bench-runtimes

bench-runtimes: deps-bench
	@$(PARALLEL) -s all
	$(AS_ROOT) env KIRI_BUILD=$(abspath $(BUILD)) $(PYTHON) bench/runtimes/run
