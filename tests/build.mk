# tests/FOLDER/**/*_test.c is a cmocka program, linked with ARCHIVES_FOLDER and LIBS_FOLDER.
# tests/FOLDER/**/*_tool.c is linked the same way, and is run by the pytest suites.
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(sort $(shell find tests -name '*_test.c')))
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(sort $(shell find tests -name '*_tool.c')))
tested_folder = $(firstword $(subst /, ,$(1)))

# For the guests that boot other kernels.
PACKAGES_full += qemu-system-x86 busybox-static cpio util-linux

SANITIZED := $(BUILD)/sanitized
PYTEST = $(AS_ROOT) env PYTHONDONTWRITEBYTECODE=1 KIRI_BUILD=$(abspath $(1)) $(PYTHON) -m pytest -q

.PHONY: test test-full test-matrix test-programs unit-tests sanitized
.PHONY: lint lint-format lint-layers lint-tidy lint-scripts lint-browser format

$(UNIT_TESTS) $(TEST_TOOLS): $(BUILD)/tests/%: $(BUILD)/obj/tests/%.o \
		$$(ARCHIVES_$$(call tested_folder,$$*)) | $(BUILD)/bin/kiri-helper
	$(LINK) $(LIBS_$(call tested_folder,$*)) -lcmocka
	@ln -sfr $| $(@D)

# It names addresses as the daemon does.
$(BUILD)/tests/objects/name_tool: $(ARCHIVES_daemon)
$(BUILD)/tests/objects/name_tool: LIBS_objects += -lbpf

test-programs: all $(TEST_TOOLS)

unit-tests: $(UNIT_TESTS)
	@set -e; for test in $^; do echo $$test; $$test; done

sanitized:
	@$(PARALLEL) -s BUILD=$(SANITIZED) SANITIZE='$(SANITIZERS)' CFLAGS='-O1 -g' test-programs unit-tests

test: deps-test
	@$(PARALLEL) -s test-programs
	@$(MAKE) --no-print-directory sanitized
	$(call PYTEST,$(BUILD)) -m 'not slow and not full and not matrix'

test-full: deps-test deps-full
	@$(PARALLEL) -s test-programs
	@$(MAKE) --no-print-directory sanitized
	$(call PYTEST,$(SANITIZED)) -m 'not full and not matrix and not unsanitized'
	$(call PYTEST,$(BUILD)) -m '(full or slow and unsanitized) and not matrix'

test-matrix: deps-test deps-full deps-matrix
	@$(PARALLEL) -s test-programs
	$(call PYTEST,$(BUILD)) -m 'matrix or slow and not full and not unsanitized'

# ONLY=PATH... narrows `make lint` and `make format`.
PROJECT_FILES = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(ONLY)))
C_FILES = $(filter %.c %.h,$(PROJECT_FILES))
scripts_in = $(shell grep -lIE '^\#!.*\b$(1)$$' $(PROJECT_FILES))
SHELL_FILES = $(sort $(filter %.sh %.bash,$(PROJECT_FILES)) $(call scripts_in,(ba)?sh))
PYTHON_FILES = $(sort $(filter %.py,$(PROJECT_FILES)) $(call scripts_in,python3))
TYPED_FILES = $(filter-out tests/%,$(PYTHON_FILES))

lint: deps-test deps-lint
	@$(PARALLEL) -s lint-format lint-layers lint-arch lint-scripts lint-browser lint-tidy

lint-format:
	$(if $(C_FILES),clang-format --dry-run --Werror $(C_FILES))

lint-layers:
	$(PYTHON) scripts/check-layers $(filter-out tests/% bench/%,$(C_FILES) $(filter %.S,$(PROJECT_FILES)))

# mypy takes one file at a time, as several scripts have the same name.
lint-scripts:
	$(if $(SHELL_FILES),shellcheck -x $(SHELL_FILES))
	$(if $(PYTHON_FILES),$(PYTHON) -m flake8 $(PYTHON_FILES))
	set -e; for file in $(TYPED_FILES); do \
		MYPYPATH=scripts:$$(dirname $$file) $(PYTHON) -m mypy --strict --no-error-summary \
			--cache-dir $(BUILD)/mypy $$file; \
	done

lint-browser:
	$(PYTHON) scripts/lint-browser

lint-tidy: $$(addprefix tidy/,$$(filter %.c,$$(C_FILES)))

TIDY_FLAGS = $(KIRI_CPPFLAGS) -std=gnu11
tidy/tests/%: TIDY_FLAGS += -Itests/cases
tidy/tests/daemon/runtimes/programs/java/%: TIDY_FLAGS += \
	$(addprefix -isystem /usr/lib/jvm/default-java/include,/ /linux)
# The default, of 225,000 states for each function, takes a quarter of an hour.
TIDY_EFFORT := -Xclang -analyzer-config -Xclang max-nodes=30000
tidy/%: $(GENERATED)
	output=$$(clang-tidy --quiet $* -- $(TIDY_FLAGS) $(TIDY_EFFORT) 2>&1) || { echo "$$output"; exit 1; }

format:
	$(if $(C_FILES),clang-format -i $(C_FILES))
	$(if $(filter %.js %.css,$(PROJECT_FILES)),$(PYTHON) scripts/lint-browser --write)

include tests/arm64/build.mk
