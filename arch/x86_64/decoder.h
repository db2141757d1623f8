/* Decodes instructions, with Zydis. */
#pragma once

#include "arch/instruction.h"

/* The number of the general register that holds `name`, or REGISTER_COUNT. */
unsigned register_holding(ZydisRegister name);
