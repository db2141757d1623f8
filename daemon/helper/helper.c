#include "daemon/helper/helper.h"

#include <pthread.h>
#include <sys/param.h>
#include <sys/stat.h>

enum {
    MAX_ACCIDENTS = 3, /* in one request, before the file is blamed for them */
    MAX_STALLS_IN_A_HURRY = 2,
    DISK_BLOCK_SIZE = 512,
};

struct helper {
    struct warnings *warnings;
    struct debug_source *debug_source;

    pthread_mutex_t turn; /* for these */
    struct child child;
    uint64_t last_key, round;
    unsigned stalls_in_a_hurry;

    pthread_mutex_t lock;
    byte_vector forgotten;
};

struct question {
    enum request_kind kind;
    const struct object_file *file;
    const byte_vector *arguments;
    struct helper_subject *subject;
};

struct helper *helper_create(struct warnings *warnings)
{
    struct helper *helper = allocate(1, sizeof(*helper));

    helper->warnings = warnings;
    child_init(&helper->child, "parse");
    pthread_mutex_init(&helper->turn, NULL);
    pthread_mutex_init(&helper->lock, NULL);
    return helper;
}

void helper_destroy(struct helper *helper)
{
    child_deinit(&helper->child);
    pthread_mutex_destroy(&helper->turn);
    pthread_mutex_destroy(&helper->lock);
    bytes_deinit(&helper->forgotten);
    free(helper);
}

bool helper_start(struct helper *helper, struct error *error)
{
    for (int accidents = 0; !helper->child.pid && !child_start(&helper->child, error);) {
        if (child_end(&helper->child) == CHILD_CRASHED || ++accidents == MAX_ACCIDENTS)
            return false;
    }
    return true;
}

void helper_set_chore(struct helper *helper, struct chore *chore)
{
    helper->child.chore = chore;
}

void helper_set_debug_source(struct helper *helper, struct debug_source *source)
{
    helper->debug_source = source;
}

void helper_hurry(struct helper *helper)
{
    helper->child.hurries = true;
    if (helper->debug_source)
        helper->debug_source->hurries = true;
}

void helper_begin_round(struct helper *helper)
{
    pthread_mutex_lock(&helper->turn);
    helper->round++;
    if (helper->debug_source)
        helper->debug_source->waited = 0;
    pthread_mutex_unlock(&helper->turn);
}

void helper_forget(struct helper *helper, const struct helper_subject *subject)
{
    if (!subject->key)
        return;
    pthread_mutex_lock(&helper->lock);
    bytes_add_varint(&helper->forgotten, subject->key);
    pthread_mutex_unlock(&helper->lock);
}

static bool send_forgotten(struct helper *helper)
{
    pthread_mutex_lock(&helper->lock);
    AUTO_BYTES keys = helper->forgotten;
    helper->forgotten = (byte_vector){0};
    pthread_mutex_unlock(&helper->lock);

    return !keys.count || channel_send(&helper->child.channel, CHANNEL_FORGET, &keys, -1);
}

/* A compressed file takes less room than it has bytes; holes, which take none, earn no time. */
static uint64_t size_of_contents(int fd)
{
    struct stat status;

    return fstat(fd, &status) == 0 ? MIN(status.st_size, 8 * DISK_BLOCK_SIZE * status.st_blocks)
                                   : 0;
}

static int find_file(struct helper *helper, const struct question *question, struct cursor wanted)
{
    enum file_place place = cursor_integer(&wanted, 1);
    const char *name = cursor_string(&wanted);
    bool is_late = false;

    if (question->subject->effort >= EFFORT_BARE)
        return -1;
    if (place != PLACE_BUILD_ID)
        return object_file_find(question->file, place, name);
    if (!helper->debug_source || !is_build_id(name))
        return -1;

    int fd = helper->debug_source->find(helper->debug_source, name, &is_late);
    if (is_late)
        question->subject->missed_in = helper->round + 1;
    return fd;
}

/* A helper that was taken over could ask for anything, so it gets only ELF files. */
static bool send_file(struct helper *helper, const struct question *question,
                      const byte_vector *wanted)
{
    AUTO_CLOSE int fd = find_file(helper, question, bytes_cursor(wanted));
    uint64_t size = size_of_contents(fd);

    question->subject->input_size += size;
    helper->child.input_size += size;
    return channel_send(&helper->child.channel, CHANNEL_FILE, wanted, is_elf_file(fd) ? fd : -1);
}

static bool converse(struct helper *helper, const struct question *question, byte_vector *reply)
{
    const struct object_file *file = question->file;
    const struct helper_subject *subject = question->subject;
    struct request_header header = {question->kind, subject->effort, subject->key, file->size,
                                    file->modified};
    struct channel *channel = &helper->child.channel;
    AUTO_BYTES request = {0};
    enum channel_message kind;

    bytes_add(&request, &header, sizeof(header));
    bytes_add_string(&request, file->path);
    if (question->arguments)
        bytes_add(&request, question->arguments->items, question->arguments->count);
    child_begin_task(&helper->child, size_of_contents(file->fd) + subject->input_size);
    if (!send_forgotten(helper) || !channel_send(channel, CHANNEL_REQUEST, &request, file->fd))
        return false;
    while ((kind = channel_receive(channel, reply, NULL)) == CHANNEL_FIND) {
        if (!child_is_within_allowance(&helper->child) || !send_file(helper, question, reply))
            return false;
    }
    return kind == CHANNEL_REPLY;
}

static void warn_of_lower_effort(struct helper *helper, const struct question *question,
                                 enum child_fate fate)
{
    static const char *const causes[] = {
        [CHILD_CRASHED] = "crashed or ran out of memory",
        [CHILD_OVERRAN] = "took too long",
        [CHILD_STALLED] = "hung",
        [CHILD_KILLED] = "was killed again and again",
    };
    static const char *const losses[] = {
        [EFFORT_NO_DWARF] = "its lines and inlined functions are missing",
        [EFFORT_BARE] = "its names are mangled or missing",
        [EFFORT_NONE] = "its code may be unnamed, and stacks through it truncated",
    };

    warnings_add(helper->warnings, "kiri-helper %s while reading %s, so %s", causes[fate],
                 question->file->path, losses[question->subject->effort]);
}

/* What other files had left in memory may be why it crashed. */
static bool is_to_blame(struct helper_subject *subject, enum child_fate fate, bool was_fresh,
                        unsigned *accidents)
{
    bool crashed_before = subject->has_crashed;

    subject->has_crashed |= fate == CHILD_CRASHED;
    if (fate == CHILD_CRASHED)
        return was_fresh || crashed_before;
    return fate == CHILD_OVERRAN || ++*accidents >= MAX_ACCIDENTS;
}

static bool insist(struct helper *helper, const struct question *question, byte_vector *reply)
{
    struct helper_subject *subject = question->subject;
    enum effort first_effort = subject->effort;
    enum child_fate cause = CHILD_STALLED;
    unsigned accidents = 0;
    bool answered = false;

    while (subject->effort < EFFORT_NONE) {
        bool is_fresh = !helper->child.pid;
        struct error error;

        if (helper->stalls_in_a_hurry >= MAX_STALLS_IN_A_HURRY) {
            subject->effort = EFFORT_NONE;
            break;
        }
        bool runs = !is_fresh || child_start(&helper->child, &error);
        if (runs && (answered = converse(helper, question, reply)))
            break;

        enum child_fate fate = child_end(&helper->child);
        if (!runs && fate == CHILD_CRASHED) {
            warnings_add(helper->warnings, "some code is unnamed: %s", error.message);
            return false;
        }
        helper->stalls_in_a_hurry += fate == CHILD_STALLED && helper->child.hurries;
        subject->input_size = 0;
        if (is_to_blame(subject, fate, is_fresh, &accidents)) {
            subject->effort++;
            cause = fate;
        }
    }
    if (subject->effort != first_effort)
        warn_of_lower_effort(helper, question, cause);
    return answered;
}

static bool ask(struct helper *helper, const struct question *question, byte_vector *reply)
{
    bool answered = insist(helper, question, reply);

    if (!answered)
        bytes_deinit(reply);
    return answered;
}

bool helper_ask(struct helper *helper, enum request_kind kind, const struct object_file *file,
                const byte_vector *arguments, byte_vector *reply)
{
    const struct object_file none = {-1, -1, .path = "a name"};
    struct helper_subject subject = {0};

    pthread_mutex_lock(&helper->turn);
    bool answered =
        ask(helper, &(struct question){kind, file ?: &none, arguments, &subject}, reply);
    pthread_mutex_unlock(&helper->turn);
    return answered;
}

bool helper_ask_again(struct helper *helper, struct helper_subject *subject, enum request_kind kind,
                      const struct object_file *file, const byte_vector *arguments,
                      byte_vector *reply)
{
    pthread_mutex_lock(&helper->turn);
    if (!subject->key || (subject->missed_in && subject->missed_in <= helper->round)) {
        helper_forget(helper, subject);
        *subject = (struct helper_subject){++helper->last_key, .effort = subject->effort};
    }

    bool answered = ask(helper, &(struct question){kind, file, arguments, subject}, reply);
    pthread_mutex_unlock(&helper->turn);
    return answered;
}
