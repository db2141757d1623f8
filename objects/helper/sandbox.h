/* Takes away all that a helper does not need, before it reads a byte of the target's. */
#pragma once

#include "lib/base/error.h"

/* Leaves memory, up to a limit, and the descriptors that it has or is sent. */
bool sandbox_enter_parser(struct error *error);

/* Leaves the network, and a folder for libdebuginfod's cache. */
bool sandbox_enter_downloader(struct error *error);
