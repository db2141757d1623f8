PACKAGES_build += libzydis-dev
LIBS_daemon += -lZydis
