PACKAGES_test += binutils
PACKAGES_full += lld mold musl-tools golang-go
