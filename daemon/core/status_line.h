/* The live line on a terminal's standard error. Elsewhere these print nothing. */
#pragma once

#include <stdint.h>

void status_line_show(uint64_t elapsed, uint64_t samples, uint64_t lost, uint64_t bytes);

/* Before printing anything else. */
void status_line_clear(void);
