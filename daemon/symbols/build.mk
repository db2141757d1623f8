PACKAGES_build += libiberty-dev libdeflate-dev liblzma-dev
PACKAGES_test += g++ binutils llvm clang xz-utils
PACKAGES_full += lld mold dwz rustc golang-go libc6-dbg

LIBS_daemon += -liberty -ldeflate -llzma
