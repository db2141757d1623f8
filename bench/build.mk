PACKAGES_build += libjansson-dev
PACKAGES_demo += debian-reference-ja
PACKAGES_full += debian-reference-ja valgrind
PACKAGES_bench += debian-reference-ja python3 mecab mecab-ipadic-utf8
PROGRAMS += $(BUILD)/bin/kiri-bench

$(BUILD)/bin/kiri-bench: $(call objects,bench/main.c bench/corpus.c) $$(ARCHIVES_tokenizer)
	$(LINK) $(LIBS_tokenizer) -ljansson

-include bench/*/build.mk
