/* A kernel may fail to report a switch to a thread. What is known of its wait still counts. */
#include "daemon/events/waits.h"

#include "tests/support/unit.h"

enum {
    TID = 7,
    BEGAN = 1000,
    WOKEN = 5000,
    LATER = 6000,
};

struct recorder {
    uint64_t time, count;
};

void recorder_add_wait(struct recorder *recorder, const struct recorded_sample *sample,
                       const frames *stack, const struct recorded_wait *wait,
                       const frames *waker_stack)
{
    (void)stack, (void)waker_stack;
    recorder->time += sample->weight;
    recorder->count += wait->count;
}

static struct waits woken_wait(struct recorder *recorder)
{
    struct waits waits = {.recorder = recorder};

    waits_begin(&waits, &(struct recorded_sample){.time = BEGAN, .pid = TID, .tid = TID},
                &(struct event_sample){.weight = 1}, (struct wait_reason){0}, &(frames){0});
    waits_wake(&waits, TID, &(struct recorded_sample){.time = WOKEN}, &(frames){0});
    return waits;
}

static void assert_charged(struct waits *waits, uint64_t time, uint64_t count)
{
    waits_settle(waits, LATER);
    assert_int_equal(waits->recorder->time, time);
    assert_int_equal(waits->recorder->count, count);
    waits_deinit(waits);
}

static void add_tail(struct waits *waits, uint64_t began)
{
    struct event tail = {EVENT_WAIT_TAIL, LATER, TID, .tid = TID};

    tail.wait.outcome.length[PHASE_BLOCKED] = LATER - began;
    waits_add_tail(waits, &(struct recorded_sample){.tid = TID}, &tail, (struct wait_reason){0});
}

static void a_wait_with_no_end_lasts_until_its_waking(void **state)
{
    struct recorder recorder = {0};
    struct waits waits = woken_wait(&recorder);

    (void)state;
    waits_abandon(&waits, TID, LATER);
    assert_charged(&waits, WOKEN - BEGAN, 1);
}

static void a_later_tail_ends_it_too(void **state)
{
    struct recorder recorder = {0};
    struct waits waits = woken_wait(&recorder);

    (void)state;
    add_tail(&waits, WOKEN + 1);
    assert_charged(&waits, WOKEN - BEGAN, 1);
}

static void its_own_tail_is_not_charged_twice(void **state)
{
    struct recorder recorder = {0};
    struct waits waits = woken_wait(&recorder);

    (void)state;
    add_tail(&waits, BEGAN);
    assert_charged(&waits, 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_with_no_end_lasts_until_its_waking),
        cmocka_unit_test(a_later_tail_ends_it_too),
        cmocka_unit_test(its_own_tail_is_not_charged_twice),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
