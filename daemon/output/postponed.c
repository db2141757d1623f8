#include "daemon/output/postponed.h"

#include "lib/base/units.h"

#define MAX_SIZE (64 * MIB)

struct postponed_sample {
    struct recorded_sample sample;
    struct recorded_wait wait;
    frames frames; /* retained: the stack, and for a wait the waker's and then the variable */
    size_t depth;
};

/* Those that wait for the same code. */
struct postponed_group {
    struct code *awaited;
    VECTOR(struct postponed_sample) samples;
};

static const struct late_naming *late_naming_of(const struct frame *frame)
{
    return frame->code ? frame->code->operations->late_naming : NULL;
}

static size_t size_of(const frames *stack)
{
    return sizeof(struct postponed_sample) + stack->count * sizeof(struct frame);
}

static struct postponed_group *group_of(struct postponed *self, struct code *awaited)
{
    vector_each (group, &self->groups) {
        if (group->awaited == awaited)
            return group;
    }
    vector_push(&self->groups, (struct postponed_group){.awaited = awaited});
    return &self->groups.items[self->groups.count - 1];
}

static struct code *find_awaited(const frames *stack)
{
    vector_each (frame, stack) {
        if (late_naming_of(frame))
            return frame->code;
    }
    return NULL;
}

bool postponed_take(struct postponed *self, const struct sample_parts *parts)
{
    struct code *awaited =
        self->patience ? find_awaited(&parts->stack) ?: find_awaited(&parts->waker_stack) : NULL;
    struct postponed_sample copy = {*parts->sample, .depth = parts->stack.count};

    if (!awaited || self->size > MAX_SIZE)
        return false;
    vector_append(&copy.frames, parts->stack.items, parts->stack.count);
    if (parts->wait) {
        copy.wait = *parts->wait;
        vector_append(&copy.frames, parts->waker_stack.items, parts->waker_stack.count);
        vector_push(&copy.frames, parts->wait->why.variable);
    }
    vector_each (frame, &copy.frames) {
        if (frame->code)
            code_retain(frame->code);
    }

    struct postponed_group *group = group_of(self, awaited);
    vector_push(&group->samples, copy);
    self->size += size_of(&copy.frames);
    return true;
}

static void release_group(struct postponed *self, struct postponed_group *group)
{
    frames named = {0};

    vector_each (waiting, &group->samples) {
        named.count = 0;
        vector_each (frame, &waiting->frames) {
            const struct late_naming *late = late_naming_of(frame);

            vector_push(&named, late ? late->settle(*frame, waiting->sample.time) : *frame);
        }

        struct sample_parts parts = {&waiting->sample, .stack = {named.items, waiting->depth, 0}};
        if (named.count > waiting->depth) {
            parts.wait = &waiting->wait;
            parts.waker_stack =
                (frames){named.items + waiting->depth, named.count - waiting->depth - 1, 0};
        }
        self->release(self, &parts);
        self->size -= size_of(&waiting->frames);
        vector_each (frame, &waiting->frames)
            code_release(frame->code);
        vector_deinit(&waiting->frames);
    }
    vector_deinit(&named);
    vector_deinit(&group->samples);
}

void postponed_advance(struct postponed *self, uint64_t now)
{
    size_t kept = 0;

    vector_each (group, &self->groups) {
        uint64_t since = group->samples.items[0].sample.time;

        if (group->awaited->operations->late_naming->look_again(group->awaited) ||
            (now > since && now - since > self->patience))
            release_group(self, group);
        else
            self->groups.items[kept++] = *group;
    }
    self->groups.count = kept;
}

void postponed_flush(struct postponed *self)
{
    vector_each (group, &self->groups) {
        group->awaited->operations->late_naming->look_again(group->awaited);
        release_group(self, group);
    }
    vector_deinit(&self->groups);
}
