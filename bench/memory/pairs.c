/* Nothing but malloc and free. */
#include <stdlib.h>

int main(void)
{
    for (int i = 0; i < 60000000; i++) {
        void *volatile block = malloc(16 + i % 8 * 16);

        free(block);
    }
    return 0;
}
