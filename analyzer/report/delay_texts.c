#include "analyzer/report/delay_texts.h"

#include <sys/param.h>

static const double NEARLY_ALL = 99.5; /* percent */

static void append(char **text, const char *separator, const char *more)
{
    AUTO_FREE char *earlier = *text;

    *text = format_string("%s%s%s", earlier ?: "", earlier ? separator : "", more);
}

char *trail_text(const struct profile *profile, const struct trail *trail)
{
    char *text = NULL;

    for (uint32_t i = 0; i < trail->count; i++)
        append(&text, " < ", profile->functions.items[trail->functions[i]].label);
    if (trail->goes_on)
        append(&text, " < ", "...");
    return text ?: copy_string("");
}

static char *share_text(double percent, const char *name)
{
    return percent >= NEARLY_ALL ? copy_string(name)
           : percent < 1         ? format_string("<1%% %s", name)
                                 : format_string("%.0f%% %s", percent, name);
}

static char *lock_text(const struct wait_row *row, size_t index)
{
    const struct lock_share *lock = &row->locks.items[index];

    return share_text(row->time ? percent_of(lock->time, row->time) : 100, lock->name);
}

char *locks_text(const struct wait_row *row)
{
    if (!row->locks.count)
        return copy_string("");

    char *text = lock_text(row, 0);
    if (row->locks.count > 1) {
        AUTO_FREE char *more = format_string("%s more", format_count(row->locks.count - 1).text);

        append(&text, ", ", more);
    }
    return text;
}

static double waker_percent(const struct wait_row *row, const struct waker *waker)
{
    return 100 * waker->time / row->wakers_time;
}

char *wakers_text(const struct profile *profile, const struct wait_row *row)
{
    vector_each (waker, &row->wakers) {
        if (waker->function)
            return share_text(waker_percent(row, waker),
                              profile->functions.items[waker->function].label);
    }
    return copy_string("");
}

void sentence_list_deinit(sentence_list *sentences)
{
    vector_each (sentence, sentences)
        free(*sentence);
    vector_deinit(sentences);
}

static char *list_locks(const struct wait_row *row, size_t limit)
{
    char *text = NULL;

    for (size_t i = 0; i < MIN(limit, row->locks.count); i++) {
        AUTO_FREE char *lock = lock_text(row, i);

        append(&text, ", ", lock);
    }
    if (row->locks.count > limit)
        append(&text, ", ", "...");
    return text;
}

static char *describe_waker(const struct profile *profile, const struct wait_row *row,
                            const struct waker *waker)
{
    AUTO_FREE char *trail = trail_text(profile, &waker->trail);
    double percent = waker_percent(row, waker);

    if (!waker->function)
        return format_string("%.1f%% woken by " NOBODY_FOLLOWED, percent);
    return format_string("%.1f%% woken by thread %s in %s", percent, waker->thread_name, trail);
}

sentence_list wait_details(const struct profile *profile, const struct wait_row *row, size_t limit)
{
    AUTO_FREE char *trail = trail_text(profile, &row->trail);
    sentence_list sentences = {0};

    vector_push(&sentences, format_string("Waited most in %s", trail));
    if (row->locks.count > 1) {
        AUTO_FREE char *locks = list_locks(row, limit);

        vector_push(&sentences, format_string("Locks: %s", locks));
    }
    for (size_t i = 0; i < MIN(limit, row->wakers.count); i++)
        vector_push(&sentences, describe_waker(profile, row, &row->wakers.items[i]));
    return sentences;
}

char *stall_options(const struct profile *profile, const struct stall *stall)
{
    struct stall_range range = stall_range(stall, profile->summary.origin);

    return format_string("--thread %u --from %s --to %s", stall->tid, range.from, range.to);
}
