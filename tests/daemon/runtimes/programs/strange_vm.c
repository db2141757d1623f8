/* Exports what BEAM does, but lists its code in a layout of its own. */
#include "spin.h"

static const char record[64] = "\x7f"
                               "ELF";
static const void *entry[] = {NULL, NULL, record, (void *)sizeof(record)};

const void *__jit_debug_descriptor[] = {(void *)1, NULL, entry};
void *erts_aligned_scheduler_data;

void enif_alloc(void)
{
}

NOINLINE void emulate(void)
{
    SPIN(0.5);
}

int main(void)
{
    emulate();
}
