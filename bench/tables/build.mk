.PHONY: bench-tables

# The same intern table with its counting taken out, and its functions renamed.
UNCOUNTED_NAMES := intern intern_deinit intern_clear intern_string intern_find intern_key \
	intern_statistics_add

$(BUILD)/obj/bench/tables/uncounted.o: lib/base/intern.c
	@mkdir -p $(@D)
	sed -E 's/(table->statistics\.[a-z_]+( \+= .*|\+\+)|\+\+\*compares);/(void)0;/' $< | \
		$(CC) $(KIRI_CPPFLAGS) -std=gnu11 $(CFLAGS) \
		$(foreach name,$(UNCOUNTED_NAMES),-D$(name)=uncounted_$(name)) -x c -c -o $@ -

$(BUILD)/bench/table-counting: $(BUILD)/obj/bench/tables/counting_main.o \
		$(BUILD)/obj/bench/tables/uncounted.o $(ARCHIVES_lib)
	$(LINK) $(LIBS_lib)

$(BUILD)/bench/table-lookups: $(call objects,bench/tables/lookups_main.c) $(ARCHIVES_lib)
	$(LINK) $(LIBS_lib)

bench-tables: deps-build
	@$(PARALLEL) -s all $(BUILD)/bench/table-counting $(BUILD)/bench/table-lookups
	@$(BUILD)/bench/table-counting
	@echo alone; $(BUILD)/bench/table-lookups; echo tabled
	@$(AS_ROOT) $(BUILD)/bin/kiri-sampled --output $(BUILD)/bench/lookups.trace \
		--table of_integers/2 --table of_many/2 --table of_text/1 -- $(BUILD)/bench/table-lookups
