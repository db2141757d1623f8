#include "daemon/process/expected_libraries.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "daemon/core/invoker.h"

enum {
    MAX_WORDS = 32,
    LOADER_SECONDS = 5,
};

struct object *open_local_object(struct object_store *store, const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
    int fd = real ? open_in_root(root, real) : -1;

    if (fd < 0)
        return NULL;

    struct object *object = object_store_share(store, fd, root, real);
    if (object->file.fd >= 0)
        return object;
    code_release(&object->code);
    errno = ENOEXEC;
    return NULL;
}

static struct object *open_program(struct object_store *store, const char *word)
{
    const char *search_path = getenv("PATH");
    AUTO_FREE char *folders = copy_string(search_path ? search_path : "/bin:/usr/bin");

    for (char *rest = folders; rest && !strchr(word, '/');) {
        const char *folder = strsep(&rest, ":");
        AUTO_FREE char *path = format_string("%s/%s", *folder ? folder : ".", word);

        if (access(path, X_OK) == 0)
            return open_local_object(store, path);
    }
    return open_local_object(store, word);
}

static void add(struct expected_libraries *expected, struct object *object, bool is_program)
{
    if (object)
        vector_push(&expected->objects, (struct expected_object){object, is_program});
}

/* Only the loader knows all its rules. It runs as the command will, and starts none of its code. */
static void add_libraries(struct expected_libraries *expected, char *loader, char *executable)
{
    struct invoker invoker;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    invoker_init(&invoker);

    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        alarm(LOADER_SECONDS);
        _exit(invoker_exec(&invoker, (char *[]){loader, "--list", executable, NULL}));
    }
    close(ends[1]);
    invoker_deinit(&invoker);

    FILE *listing = fdopen(ends[0], "r");
    AUTO_FREE char *line = NULL;
    /* "\tlibc.so.6 => /lib/libc.so.6 (0x...)", or a path and an address alone. */
    for (size_t size = 0; getline(&line, &size, listing) > 0;) {
        char *arrow = strstr(line, " => "), *address = strrchr(line, '(');

        if (line[0] == '\t' && address && address > line + 1) {
            address[-1] = '\0';
            add(expected,
                open_local_object(expected->store, arrow ? arrow + strlen(" => ") : line + 1),
                false);
        }
    }
    fclose(listing);
    if (child > 0)
        waitpid(child, NULL, 0);
}

static bool imports_means_to_run_more(const struct object *object)
{
    static const char *const prefixes[] = {"dlopen",  "dlmopen",     "execl",  "execv",
                                           "fexecve", "posix_spawn", "system", "popen"};
    AUTO_BYTES reply = {0};
    bool found = !object_ask(object, REQUEST_IMPORTS, NULL, &reply);

    for (struct cursor names = bytes_cursor(&reply); names.left && !found;) {
        const char *name = cursor_string(&names);

        for (size_t i = 0; i < COUNT_OF(prefixes); i++)
            found |= strncmp(name, prefixes[i], strlen(prefixes[i])) == 0;
    }
    return found;
}

bool expected_libraries_may_grow(const struct expected_libraries *expected)
{
    if (!expected->has_program)
        return true;
    vector_each (each, &expected->objects) {
        if (imports_means_to_run_more(each->object))
            return true;
    }
    return false;
}

void expected_libraries_init(struct expected_libraries *expected, struct object_store *store,
                             char *const command[])
{
    struct object *executable = open_program(store, command[0]);

    *expected = (struct expected_libraries){.store = store};
    add(expected, executable, true);
    /* For `env NAME=VALUE ./program`, `taskset`, `./host ./plugin.so` and their like. */
    for (size_t i = 1; i < MAX_WORDS && command[i]; i++)
        add(expected, open_program(store, command[i]), true);
    if (!executable)
        return;
    if (executable->summary.interpreter[0])
        add_libraries(expected, (char *)executable->summary.interpreter, executable->file.path);
    expected->has_program = true;
}

void expected_libraries_deinit(struct expected_libraries *expected)
{
    vector_each (each, &expected->objects)
        code_release(&each->object->code);
    vector_deinit(&expected->objects);
}
