/*
 * A runtime is a language implementation whose stacks or names the machine's conventions do not
 * explain. It has three lifetimes: its operations recognise a file, what they learn from that file
 * is shared by all processes that map it, and each process has an instance. A process may have
 * instances of several runtimes. A new one is a folder here and a row in runtime.c, and a file in
 * bpf/runtimes if it needs more than the native stack. All of it is the draining thread's.
 */
#pragma once

#include "daemon/core/warnings.h"
#include "daemon/unwind/walk.h"

struct runtime;

/* Only `attach`, `step` and `destroy` are required. */
struct runtime_operations {
    /* Such as "Python", if --calls cannot count its functions, nor --alloc see its heap. */
    const char *uncounted_language;

    /* By the file's name and sections alone, as this is asked of every file. */
    bool (*recognises)(struct object *object);

    /* Before `open_file`, which may be slow: starts a capture that can do without the file. */
    void (*anticipate)(struct process *process);

    /* Once for each recognised file, whose tables are at hand. NULL if it was a mistake. */
    struct object_data *(*open_file)(struct object *object);

    /*
     * For each mapping of such a file, until it returns an instance. A runtime that recognises no
     * files is shown each mapping of generated code, with no data.
     */
    struct runtime *(*attach)(struct process *process, const struct mapping *mapping,
                              struct object_data *file);

    /* For that mapping, and each later one of its kind. */
    void (*notice_mapping)(struct runtime *runtime, const struct mapping *mapping,
                           struct object_data *file);

    /* The process was forked from the one that has `parent`. */
    void (*inherit)(struct runtime *runtime, struct runtime *parent, uint64_t time);

    /* Reads what it needs from the live process, before that can end. */
    void (*refresh)(struct runtime *runtime, uint64_t now);

    void (*begin_walk)(struct runtime *runtime, struct walk *walk);

    /* Adds the frame that the walk stands at, and moves on; or declines a frame of other code. */
    enum step (*step)(struct runtime *runtime, struct walk *walk);

    /* May change the frames, and how the walk ended. */
    enum step (*end_walk)(struct runtime *runtime, struct walk *walk, enum step last);

    /* Writes the name of the lightweight process that the thread was running, if any. */
    void (*name_task)(struct runtime *runtime, const struct capture *capture, char *name,
                      size_t size);

    void (*destroy)(struct runtime *runtime);
};

/* An instance. Embedded in its implementation, and filled in after `attach`. */
struct runtime {
    const struct runtime_operations *operations;
    struct process *process;
    struct warnings *warnings;
};

/* What `open_file` returned for this object, or NULL. It lasts as long as the object. */
struct object_data *runtime_file(const struct runtime_operations *operations,
                                 struct object *object);

/* Has the runtime's capture run for the process, with `process->settings`. */
static inline void start_capture(struct process *process, enum capture_number number)
{
    process->settings.active |= 1U << number;
}

static inline bool is_generated_code(const struct mapping *mapping)
{
    return mapping && mapping->object->file.fd < 0 && (int64_t)mapping->start >= 0;
}

/* --- For the collector --- */

/* Has them read the file now, rather than when it is first mapped. */
void runtimes_prepare(struct object *object);

/* Is quick. What it changes in the settings is for the time that the next call takes. */
void runtimes_anticipate(struct process *process, struct object *object);

/* For each mapping, once it is in `process->space`; also for those that a child inherits. */
void runtimes_notice_mapping(struct process *process, const struct mapping *mapping,
                             struct warnings *warnings);

/* After the child's inherited mappings. `parent` is NULL if it is not followed. */
void runtimes_notice_fork(struct process *child, struct process *parent, uint64_t time);

/* At attach, and about ten times a second for each live process that has a runtime. */
void runtimes_refresh(struct process *process, uint64_t now);

/* After the capture's walk. Leaves `name` alone if the thread was running no task. */
void runtimes_name_task(struct process *process, const struct capture *capture, char *name,
                        size_t size);

/* At exec and after exit. */
void runtimes_forget(struct process *process);
