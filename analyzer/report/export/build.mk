PACKAGES_build += libprotobuf-c-dev protobuf-c-compiler zlib1g-dev
PACKAGES_test += valgrind
# Node.js from elsewhere brings its own npm, which conflicts with Debian's.
PACKAGES_full += golang-go $(if $(shell command -v npm),,npm)

LIBS_analyzer += -lprotobuf-c -lz

PPROF_CODE := $(BUILD)/generated/pprof.pb-c
GENERATED += $(PPROF_CODE).h
OBJECTS_analyzer += $(call objects,$(PPROF_CODE).c)

$(PPROF_CODE).c $(PPROF_CODE).h &: analyzer/report/export/pprof.proto
	@mkdir -p $(@D)
	protoc-c --proto_path=$(<D) --c_out=$(@D) $(<F)
