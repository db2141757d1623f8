#include "daemon/output/command_lines.h"

#include <pthread.h>

#include "daemon/target/command_name.h"
#include "daemon/target/lineage.h"
#include "lib/base/id_map.h"

/* A line is empty until exec has finished, and a kernel thread's always is. */
enum {
    MOST_TRIES = 16
};

struct change {
    uint64_t time; /* 0: as soon as the one before it */
    pid_t pid;
    char *text; /* NULL drops the line */
};

struct command_lines {
    pthread_mutex_t lock;
    VECTOR(struct change) changes;
    struct id_map texts; /* by pid; the recorder's thread's */
};

struct command_lines *command_lines_create(void)
{
    struct command_lines *lines = allocate(1, sizeof(*lines));

    pthread_mutex_init(&lines->lock, NULL);
    return lines;
}

void command_lines_destroy(struct command_lines *lines)
{
    if (!lines)
        return;
    vector_each (change, &lines->changes)
        free(change->text);
    id_map_each (char, text, &lines->texts)
        free(text);
    vector_deinit(&lines->changes);
    id_map_deinit(&lines->texts);
    pthread_mutex_destroy(&lines->lock);
    free(lines);
}

static void post(struct command_lines *lines, struct change change)
{
    pthread_mutex_lock(&lines->lock);
    vector_push(&lines->changes, change);
    pthread_mutex_unlock(&lines->lock);
}

void command_lines_read(struct command_lines *lines, struct process *process)
{
    struct process_stat stat;

    if (!lines || process->command_line_tries++ >= MOST_TRIES)
        return;

    /* Another name means that the live process has gone on to another program. */
    AUTO_FREE char *text = command_line_of(process->pid);
    if (text && process_stat_read(&stat, process->pid) && strcmp(stat.name, process->name) == 0) {
        post(lines, (struct change){.pid = process->pid, .text = copy_string(text)});
        process->command_line_tries = MOST_TRIES;
    }
}

void command_lines_drop(struct command_lines *lines, pid_t pid, uint64_t time)
{
    if (lines)
        post(lines, (struct change){time, pid, NULL});
}

const char *command_lines_at(struct command_lines *lines, pid_t pid, uint64_t time)
{
    size_t done = 0;

    if (!lines)
        return NULL;
    pthread_mutex_lock(&lines->lock);
    for (; done < lines->changes.count && lines->changes.items[done].time <= time; done++) {
        const struct change *change = &lines->changes.items[done];

        free(id_map_remove(&lines->texts, change->pid));
        if (change->text)
            id_map_put(&lines->texts, change->pid, change->text);
    }
    if (done)
        vector_remove(&lines->changes, 0, done);
    pthread_mutex_unlock(&lines->lock);
    return id_map_get(&lines->texts, pid);
}
