/* Names kernel addresses. */
#pragma once

#include "daemon/core/frame.h"

/* Reads nothing until the first address is named. The caller releases it. */
struct code *kernel_code_create(void);
