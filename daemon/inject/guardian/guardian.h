/* The guardian's process. protocol.h says what it is for. */
#pragma once

#include "daemon/inject/guardian/protocol.h"

/* For a kiri-sampled that was started as GUARDIAN_NAME. Returns its exit status. */
int guardian_run(int argc, char **argv);
