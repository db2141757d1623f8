PACKAGES_build += libutf8proc-dev libxxhash-dev
PACKAGES_demo += python3 ca-certificates
PACKAGES_full += clang libclang-rt-dev ca-certificates
PROGRAMS += $(BUILD)/bin/kiri-tokenize $(BUILD)/bin/kiri-convert
INSTALL_STEPS += install-tokenizer

ARCHIVES_tokenizer := $(BUILD)/lib/tokenizer.a $(ARCHIVES_lib)
LIBS_tokenizer := $(LIBS_lib)

$(BUILD)/lib/tokenizer.a: $(call objects,$(call sources,tokenizer))

$(BUILD)/bin/kiri-tokenize $(BUILD)/bin/kiri-convert: $(BUILD)/bin/kiri-%: \
		$(BUILD)/obj/tokenizer/%/main.o $(ARCHIVES_tokenizer)
	$(LINK) $(LIBS_tokenizer)

# The library for other programs: one position-independent object whose only globals are kiri_*.
LIBKIRI_SOURCES := lib/base/error.c lib/base/memory.c lib/base/text.c \
	$(filter-out tokenizer/convert/% tokenizer/tokenize/% tokenizer/command_line.c, \
		$(call sources,tokenizer))
LIBKIRI_SONAME := libkiri.so.0
LIBKIRI := $(BUILD)/lib/libkiri.a $(BUILD)/lib/$(LIBKIRI_SONAME)
OBJCOPY ?= objcopy

$(BUILD)/obj/%.pic.o: %.c | $(CHECKED)
	@mkdir -p $(@D)
	$(CC) $(KIRI_CPPFLAGS) $(CPPFLAGS) $(KIRI_CFLAGS) $(CFLAGS) -fPIC -fno-semantic-interposition \
		-fno-lto -MMD -MP -c -o $@ $<

$(BUILD)/obj/libkiri.o: $(patsubst %.c,$(BUILD)/obj/%.pic.o,$(LIBKIRI_SOURCES))
	$(LD) -r -o $@ $^
	$(OBJCOPY) --wildcard --keep-global-symbol='kiri_*' $@

$(BUILD)/lib/libkiri.a: $(BUILD)/obj/libkiri.o

$(BUILD)/lib/$(LIBKIRI_SONAME): $(BUILD)/obj/libkiri.o
	$(LINK) -shared -Wl,-soname,$(LIBKIRI_SONAME) -lutf8proc

all: $(if $(SANITIZE),,$(LIBKIRI))

TOKENIZER_SCRIPTS := fetch-dictionary gen-corpus
TOKENIZER_ROOT = $(DESTDIR)$(PREFIX)
SCRIPTS += $(TOKENIZER_SCRIPTS:%=$(BUILD)/bin/kiri-%)
DEB_RECOMMENDS += python3 ca-certificates

all: $(TOKENIZER_SCRIPTS:%=$(BUILD)/bin/kiri-%)

$(TOKENIZER_SCRIPTS:%=$(BUILD)/bin/kiri-%): $(BUILD)/bin/kiri-%: scripts/%
	@mkdir -p $(@D)
	ln -sfr $< $@

.PHONY: install-tokenizer
install-tokenizer: $(LIBKIRI)
	install -D -m 644 -t $(TOKENIZER_ROOT)/include tokenizer/kiri.h
	install -D -m 644 -t $(TOKENIZER_ROOT)/lib $(LIBKIRI)
	ln -sf $(LIBKIRI_SONAME) $(TOKENIZER_ROOT)/lib/libkiri.so
	sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@VERSION@|$(VERSION)|' tokenizer/kiri.pc.in | \
		install -D -m 644 /dev/stdin $(TOKENIZER_ROOT)/lib/pkgconfig/kiri.pc
	sed 's|@VERSION@|$(VERSION)|' scripts/kiri_scripts.py | \
		install -D -m 644 /dev/stdin $(TOKENIZER_ROOT)/share/kiri/scripts/kiri_scripts.py
	install -d $(TOKENIZER_ROOT)/bin
	set -e; for script in $(TOKENIZER_SCRIPTS); do \
		sed '1c#!$(PYTHON) -B' scripts/$$script | \
			install -m 755 /dev/stdin $(TOKENIZER_ROOT)/share/kiri/scripts/$$script; \
		ln -sf ../share/kiri/scripts/$$script $(TOKENIZER_ROOT)/bin/kiri-$$script; \
	done
