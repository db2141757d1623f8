#include "daemon/calls/patient.h"

#include <fcntl.h>

#include "daemon/calls/entries.h"
#include "daemon/calls/injector.h"
#include "daemon/calls/surgery.h"
#include "lib/base/clock.h"

#define RETIREMENT (10 * SECOND)

enum {
    MAX_RETIRED = 64,
    REPORTED_COUNTED = 1,
    REPORTED_REFUSED = 2,
};

struct known_object {
    struct survey *survey;
    bool is_main;
    uint8_t *reported; /* for each candidate; NULL until its coverage is first posted */
};

struct loaded_object {
    struct object *object; /* held by its survey */
    uint64_t bias;
};

static bool resolve_among(const arena_list *arenas, const struct capture *capture,
                          struct registers *registers)
{
    vector_each (arena, arenas) {
        if (capture->time >= (*arena)->installed &&
            (!(*arena)->retired || capture->time <= (*arena)->retired) &&
            stubs_resolve(&(*arena)->stubs, capture, registers))
            return true;
    }
    return false;
}

static void resolve(struct stub_resolver *resolver, const struct capture *capture,
                    struct registers *registers)
{
    struct patient *patient = CONTAINER_OF(resolver, struct patient, resolver);

    pthread_mutex_lock(&patient->lock);
    if (!resolve_among(&patient->arenas, capture, registers))
        resolve_among(&patient->retired, capture, registers);
    pthread_mutex_unlock(&patient->lock);
}

void patient_init(struct patient *patient, pid_t pid, int pidfd, struct recorder *recorder,
                  const struct selection *selection, bool callers)
{
    *patient = (struct patient){
        .process = {.pid = pid, .root_fd = -1},
        .pidfd = pidfd,
        .recorder = recorder,
        .selection = *selection,
        .callers = callers,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .image.memory = -1,
        .resolver = {resolve, injector_runs_at},
    };
    object_store_init(&patient->objects, recorder_helpers(recorder));
}

void patient_deinit(struct patient *patient)
{
    vector_each (arena, &patient->arenas)
        arena_destroy(*arena);
    vector_each (arena, &patient->retired)
        arena_destroy(*arena);
    vector_each (known, &patient->known) {
        survey_release(known->survey);
        free(known->reported);
    }
    vector_deinit(&patient->arenas);
    vector_deinit(&patient->retired);
    vector_deinit(&patient->known);
    vector_deinit(&patient->loaded);
    image_close(&patient->image);
    object_store_deinit(&patient->objects);
    close_variable(&patient->process.root_fd);
    close_variable(&patient->pidfd);
}

bool patient_halt(struct patient *patient, halt_job *job, struct error *error)
{
    struct halt halt = {.pid = patient->process.pid, .pidfd = patient->pidfd};
    bool ok = halt_run(&halt, job, patient, error);

    if (halt.longest > patient->longest_stop)
        patient->longest_stop = halt.longest;
    return ok;
}

static void report_locked(struct patient *patient, uint64_t now)
{
    vector_each (arena, &patient->arenas) {
        if (!patient->is_final &&
            !post_calls(patient->recorder, patient->process.pid, *arena, &patient->image.space,
                        now) &&
            patient->callers)
            recorder_warn(patient->recorder,
                          "some calls into %s are counted without their callers, of which there "
                          "were too many; name fewer functions with --calls",
                          (*arena)->object->file.path);
    }
}

void patient_report(struct patient *patient, uint64_t now, bool is_final)
{
    pthread_mutex_lock(&patient->lock);
    report_locked(patient, now);
    patient->is_final |= is_final;
    pthread_mutex_unlock(&patient->lock);
}

static bool is_mapped(const struct address_space *space, struct loaded_object loaded)
{
    vector_each (mapping, &space->mappings) {
        if (mapping->object == loaded.object && mapping->bias == loaded.bias)
            return true;
    }
    return false;
}

static bool is_loaded(const struct patient *patient, const struct object *object, uint64_t bias)
{
    vector_each (loaded, &patient->loaded) {
        if (loaded->object == object && loaded->bias == bias)
            return true;
    }
    return false;
}

static bool is_still_there(const struct patient *patient, struct loaded_object loaded,
                           const struct image *next)
{
    vector_each (arena, &patient->arenas) {
        if ((*arena)->object == loaded.object && (*arena)->bias == loaded.bias &&
            !arena_is_connected(*arena, next))
            return false;
    }
    return is_mapped(&next->space, loaded);
}

static void retire_unloaded(struct patient *patient, uint64_t now)
{
    size_t kept = 0;

    vector_each (arena, &patient->arenas) {
        if (is_loaded(patient, (*arena)->object, (*arena)->bias)) {
            patient->arenas.items[kept++] = *arena;
            continue;
        }
        (*arena)->retired = now;
        counters_close(&(*arena)->counters);
        vector_push(&patient->retired, *arena);
    }
    patient->arenas.count = kept;
    while (patient->retired.count && (patient->retired.items[0]->retired + RETIREMENT < now ||
                                      patient->retired.count > MAX_RETIRED)) {
        arena_destroy(patient->retired.items[0]);
        vector_remove(&patient->retired, 0, 1);
    }
}

bool patient_look(struct patient *patient, struct error *error)
{
    struct image next;
    size_t kept = 0;

    close_variable(&patient->process.root_fd);
    patient->process.root_fd = process_open(patient->process.pid, "root", O_PATH);
    if (!image_open(&next, &patient->process, &patient->objects, error)) {
        image_close(&next);
        return false;
    }

    bool is_same_program = image_is_current(&patient->image);
    vector_each (loaded, &patient->loaded) {
        if (is_same_program && is_still_there(patient, *loaded, &next))
            patient->loaded.items[kept++] = *loaded;
    }

    struct image previous = patient->image;
    pthread_mutex_lock(&patient->lock);
    if (kept < patient->loaded.count) {
        uint64_t now = monotonic_now();

        /* Callers in what has gone can be named only by the earlier look. */
        report_locked(patient, now);
        patient->loaded.count = kept;
        retire_unloaded(patient, now);
    }
    patient->image = next;
    pthread_mutex_unlock(&patient->lock);
    image_close(&previous);
    return true;
}

static bool is_new(const struct patient *patient, const struct mapping *mapping)
{
    return mapping->object->file.fd >= 0 && !is_loaded(patient, mapping->object, mapping->bias);
}

bool patient_has_new_objects(const struct patient *patient)
{
    vector_each (mapping, &patient->image.space.mappings) {
        if (is_new(patient, mapping))
            return true;
    }
    return false;
}

/* Its index among the known objects. */
static size_t get_to_know(struct patient *patient, struct object *object)
{
    bool is_main = process_runs(patient->process.pid, object);

    for (size_t i = 0; i < patient->known.count; i++) {
        if (patient->known.items[i].survey->object == object &&
            patient->known.items[i].is_main == is_main)
            return i;
    }
    vector_push(
        &patient->known,
        (struct known_object){survey_create(object, is_main, &patient->selection), is_main, NULL});
    return patient->known.count - 1;
}

static void draft_arenas(const struct survey *survey, uint64_t bias, arena_list *drafts)
{
    struct arena *arena = NULL;

    vector_each (candidate, &survey->candidates) {
        if (candidate->refusal)
            continue;
        if (!arena || arena->candidates.count == MAX_STUBS) {
            arena = arena_create(survey->object, bias);
            vector_push(drafts, arena);
        }
        vector_push(&arena->candidates, candidate);
    }
}

static void add_outcomes(struct patient *patient, struct known_object *known,
                         const struct arena *arena, outcome_list *outcomes)
{
    for (size_t i = 0; i < arena->candidates.count; i++) {
        struct outcome outcome = {arena->candidates.items[i],
                                  arena->installed ? arena->refusals[i] : "could not be patched"};
        uint8_t *reported = &known->reported[outcome.candidate - known->survey->candidates.items];
        uint8_t news = outcome.refusal ? REPORTED_REFUSED : REPORTED_COUNTED;

        if (!outcome.candidate->counted || (*reported & news))
            continue;
        *reported |= news;
        ++*(outcome.refusal ? &patient->refused : &patient->counted);
        vector_push(outcomes, outcome);
    }
}

static void report_coverage(struct patient *patient, struct known_object *known,
                            const arena_list *drafts)
{
    struct survey *survey = known->survey;
    bool is_first = !known->reported;
    outcome_list outcomes = {0};

    if (is_first) {
        known->reported = allocate(survey->candidates.count + 1, 1);
        vector_each (candidate, &survey->candidates)
            patient->refused += candidate->counted && candidate->refusal;
    }
    vector_each (arena, drafts) {
        if ((*arena)->object == survey->object)
            add_outcomes(patient, known, *arena, &outcomes);
    }
    if (is_first || outcomes.count)
        post_coverage(patient->recorder, survey, &outcomes, is_first);
}

static bool counts_anything(const struct arena *arena)
{
    vector_each (candidate, &arena->candidates) {
        if ((*candidate)->counted)
            return true;
    }
    return false;
}

static void adopt(struct patient *patient, struct arena *arena, bool late)
{
    if (!arena->installed) {
        arena_destroy(arena);
        return;
    }
    if (late && counts_anything(arena))
        recorder_warn(patient->recorder,
                      "%s could not be patched before it began to run, so its earliest calls are "
                      "not counted",
                      arena->object->file.path);
    pthread_mutex_lock(&patient->lock);
    vector_push(&patient->arenas, arena);
    pthread_mutex_unlock(&patient->lock);
}

static bool operate(struct patient *patient, struct halt *halt, const arena_list *drafts,
                    struct error *error)
{
    struct image image = {.memory = -1};

    /* The patient's own look is older than the halt. */
    bool ok = halt_all(halt, error) &&
              image_open(&image, &patient->process, &patient->objects, error) &&
              (image_is_current(&patient->image) || fail(error, "it called exec meanwhile")) &&
              surgery_install(halt, &image, &patient->arenas, drafts, patient->callers, error);
    image_close(&image);
    return ok;
}

bool patient_patch(struct patient *patient, struct halt *halt, bool late, struct error *error)
{
    VECTOR(size_t) news = {0};
    arena_list drafts = {0};
    bool ok = true;

    vector_each (mapping, &patient->image.space.mappings) {
        if (!is_new(patient, mapping))
            continue;

        size_t index = get_to_know(patient, mapping->object);
        const struct known_object *known = &patient->known.items[index];
        if (known->is_main && known->survey->unsafe_runtime)
            ok = fail(error, "%s %s", mapping->object->file.path, known->survey->unsafe_runtime);
        vector_push(&news, index);
        vector_push(&patient->loaded, (struct loaded_object){mapping->object, mapping->bias});
        draft_arenas(known->survey, mapping->bias, &drafts);
    }
    ok = ok && (!drafts.count || operate(patient, halt, &drafts, error));
    vector_each (index, &news)
        report_coverage(patient, &patient->known.items[*index], &drafts);
    vector_each (arena, &drafts) {
        patient->was_changed |= (*arena)->footprint.trailer.code != 0;
        adopt(patient, *arena, late);
    }
    vector_deinit(&drafts);
    vector_deinit(&news);
    return ok;
}

static bool restore(struct halt *halt, void *context, struct error *error)
{
    static const uint64_t waits[] = {MILLISECOND, 10 * MILLISECOND, 50 * MILLISECOND};
    struct patient *patient = context;
    bool ok = true, holds_thread = true;

    /* Once the jumps are gone, a thread that is in a stub needs only a moment to leave it. */
    for (size_t i = 0; ok && holds_thread && i <= COUNT_OF(waits); i++) {
        struct image image = {.memory = -1};

        if (i) {
            struct timespec wait = timespec_of(waits[i - 1]);

            halt_release(halt, 0);
            nanosleep(&wait, NULL);
        }
        ok = halt_all(halt, error) &&
             image_open(&image, &patient->process, &patient->objects, error) &&
             surgery_remove(halt, &image, &holds_thread, error);
        image_close(&image);
        if (i && !ok)
            return true;
    }
    return ok;
}

bool patient_restore(struct patient *patient, struct error *error)
{
    vector_each (arena, &patient->arenas)
        counters_close(&(*arena)->counters);
    return !patient->was_changed || !image_is_current(&patient->image) ||
           patient_halt(patient, restore, error) || !image_is_current(&patient->image);
}
