#include "daemon/process/process.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

int process_open(pid_t pid, const char *entry, int flags)
{
    AUTO_FREE char *path = format_string("/proc/%d/%s", live_thread(pid), entry);

    return open(path, flags | O_CLOEXEC);
}

bool process_runs(pid_t pid, const struct object *object)
{
    AUTO_CLOSE int fd = process_open(pid, "exe", O_PATH);
    struct stat executable, file;

    return fstat(fd, &executable) == 0 && fstat(object->file.fd, &file) == 0 &&
           executable.st_dev == file.st_dev && executable.st_ino == file.st_ino;
}

char *process_status(pid_t pid, const char *field)
{
    AUTO_FREE char *path = format_string("/proc/%d/status", pid);
    AUTO_FREE char *line = NULL;
    FILE *file = fopen(path, "re");
    size_t capacity = 0, length = strlen(field);
    char *value = NULL;

    while (file && !value && getline(&line, &capacity, file) > 0) {
        if (strncmp(line, field, length) == 0 && line[length] == ':') {
            line[strcspn(line, "\n")] = '\0';
            value = copy_string(line + length + 1 + strspn(line + length + 1, " \t"));
        }
    }
    if (file)
        fclose(file);
    return value;
}

uint64_t process_stat_number(pid_t pid, int wanted)
{
    AUTO_CLOSE int fd = process_open(pid, "stat", O_RDONLY);
    char text[1024] = "";
    const char *field = read(fd, text, sizeof(text) - 1) > 0 ? strrchr(text, ')') : NULL;

    for (int number = 2; field && number < wanted; number++)
        field = strchr(field + 1, ' ');
    return field ? strtoull(field, NULL, 10) : 0;
}
