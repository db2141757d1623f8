# Each folder's build.mk adds its programs, Debian packages and install steps to the lists below.
VERSION := 0.1.0
BUILD ?= build
PREFIX ?= /usr/local
PYTHON ?= /usr/bin/python3
CFLAGS ?= -O2 -g
OBJCOPY ?= objcopy

# SYSROOT holds another architecture's libraries. CI sets WERROR.
WARNINGS := -Wall -Wextra $(if $(WERROR),-Werror)
KIRI_CPPFLAGS := -I. -I$(BUILD)/generated -D_GNU_SOURCE -DKIRI_VERSION='"$(VERSION)"' \
	-DKIRI_GENERATED='"$(BUILD)/generated"' $(if $(SYSROOT),--sysroot=$(SYSROOT))
KIRI_CFLAGS := -std=gnu11 $(WARNINGS) -Wshadow -Wstrict-prototypes -pthread $(SANITIZE)
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env=CI,PATH,KIRI_CACHE)
PARALLEL = $(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

DEBIAN_RELEASE := $(shell . /etc/os-release 2>/dev/null && echo $$VERSION_ID)
PACKAGES_build := gcc libc6-dev pkg-config
PACKAGES_test := git libcmocka-dev python3-pytest
PACKAGES_lint := clang-format clang-tidy shellcheck flake8 mypy git
PACKAGES_demo :=
PACKAGES_full :=
PACKAGES_bench :=
PROGRAMS :=
GENERATED :=
CHECKED := $(BUILD)/libraries-checked
INSTALL_STEPS :=

# $(call sources,FOLDER): its C files at any depth, less each program's main.
sources = $(sort $(shell find $(1) -name '*.c' ! -name '*main.c'))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
LINK = mkdir -p $(@D) && $(CC) $(KIRI_CFLAGS) $(CFLAGS) $(LDFLAGS) $(if $(SYSROOT),--sysroot=$(SYSROOT)) \
	-Wl,--as-needed -o $@ \
	$(filter %.o,$^) -Wl,--start-group $(filter %.a,$^) -Wl,--end-group

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:
.PHONY: all deps demo install clean

LIBRARIES := lib/build.mk arch/build.mk objects/build.mk
include $(LIBRARIES)
include $(filter-out $(LIBRARIES),$(wildcard */build.mk))

all: $(PROGRAMS)

$(CHECKED): scripts/check-libraries
	@scripts/check-libraries $(ARCH) '$(BPF_CLANG)' $(CC) $(KIRI_CPPFLAGS) $(CPPFLAGS)
	@mkdir -p $(@D) && touch $@

$(BUILD)/obj/%.o: %.c | $(CHECKED) $(GENERATED)
	@mkdir -p $(@D)
	$(CC) $(KIRI_CPPFLAGS) $(CPPFLAGS) $(KIRI_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/%.o: %.S | $(CHECKED)
	@mkdir -p $(@D)
	$(CC) $(KIRI_CPPFLAGS) $(CPPFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/lib/%.a:
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) rcs $@ $(filter %.o,$^)

deps: deps-build

deps-%:
	@scripts/install-packages $(sort $(PACKAGES_build) $(PACKAGES_$*))

demo: deps-demo
	@echo Building
	@$(PARALLEL) -s all
	scripts/demo

install: all $(INSTALL_STEPS)
	install -D -t $(DESTDIR)$(PREFIX)/bin $(PROGRAMS)

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
