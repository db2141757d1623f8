.PHONY: bench-tables

# The same intern table with its counting taken out, and its functions renamed.
UNCOUNTED_NAMES := intern intern_deinit intern_clear intern_string intern_find intern_key \
	intern_statistics_add

$(BUILD)/obj/bench/tables/uncounted.o: lib/base/intern.c
	@mkdir -p $(@D)
	sed -E 's/(table->statistics\.[a-z_]+( \+= .*|\+\+)|\+\+\*compares);/(void)0;/' $< | \
		$(CC) $(KIRI_CPPFLAGS) -std=gnu11 $(CFLAGS) \
		$(foreach name,$(UNCOUNTED_NAMES),-D$(name)=uncounted_$(name)) -x c -c -o $@ -

$(BUILD)/bench/table-counting: $(BUILD)/obj/bench/tables/main.o \
		$(BUILD)/obj/bench/tables/uncounted.o $(ARCHIVES_lib)
	$(LINK) $(LIBS_lib)

bench-tables: $(BUILD)/bench/table-counting
	@$<
