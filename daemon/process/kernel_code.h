/* Names kernel addresses. */
#pragma once

#include "daemon/core/frame.h"
#include "daemon/helper/helper.h"

/* Reads nothing until the first address is named. The caller releases it. */
struct code *kernel_code_create(struct helper *helper);
