/* load_tool OBJECT: loads a file's BPF programs as the daemon does, and prints any failure. */
#include <fcntl.h>
#include <stdio.h>

#include "daemon/core/bpf_object.h"

int main(int count, char **arguments)
{
    static char bytes[1 << 20];
    AUTO_CLOSE int fd = open(arguments[count - 1], O_RDONLY);
    ssize_t size = read(fd, bytes, sizeof(bytes));
    struct bpf_programs programs = {0};
    struct error error;

    if (!bpf_programs_open(&programs, bytes, bytes + size, &error) ||
        !bpf_programs_load(&programs, &error))
        puts(error.message);
    bpf_programs_close(&programs);
    return 0;
}
