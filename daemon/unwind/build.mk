PACKAGES_build += libzydis-dev
LIBS_daemon += -lZydis
PACKAGES_test += binutils
PACKAGES_full += lld mold musl-tools golang-go
