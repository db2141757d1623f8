#include "daemon/inject/guardian/plans.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "daemon/inject/guardian/news.h"
#include "lib/base/clock.h"
#include "objects/tables/table_request.h"

/* The caller frees its tables. */
static struct plan_request request_for(const struct plans *plans, const struct plan *plan)
{
    struct plan_request request = {
        plan->role, plans->globs.count || plans->callers || plans->tables.count, plans->counts,
        plans->samples_allocations, .globs = plans->globs};

    vector_each (text, &plans->tables)
        vector_push(&request.tables,
                    table_request_concerns(*text, &plan->object->file) ? *text : "");
    return request;
}

/* With the lock held. */
static uint32_t file_number(struct plans *plans, struct object *object)
{
    struct file_news news = {object->file.fd, object->file.root_fd};

    for (size_t i = 0; i < plans->files.count; i++) {
        if (plans->files.items[i] == object)
            return i + 1;
    }
    code_retain(&object->code);
    vector_push(&plans->files, object);
    news_post(NEWS_FILE, &news, sizeof(news), object->file.path, strlen(object->file.path) + 1);
    return plans->files.count;
}

/* With the lock held. A plan that cannot be read is empty, for the daemon too. */
static void publish(struct plans *plans, struct plan *plan)
{
    struct plan_news news = {plan->number, file_number(plans, plan->object)};

    patch_plan_read(&plan->table, cursor_over(plan->bytes.items, plan->bytes.count),
                    plan->object->file.path);
    stub_list_init(&plan->stubs, &plan->table, plans->callers);
    news_post(NEWS_PLAN, &news, sizeof(news), plan->bytes.items, plan->bytes.count);
    plan->is_ready = true;
    plans->finished++;
    pthread_cond_broadcast(&plans->changed);
    eventfd_write(plans->wake_fd, 1);
}

/* With the lock held. NULL at the end. */
static struct plan *take_plan(struct plans *plans)
{
    while (!plans->is_closing) {
        if (plans->taken == plans->all.count)
            pthread_cond_wait(&plans->changed, &plans->lock);
        else if (!plans->all.items[plans->taken++]->is_ready)
            return plans->all.items[plans->taken - 1];
    }
    return NULL;
}

static void *make_plans(void *argument)
{
    struct plans *plans = argument;
    struct helper *helper = helper_create(plans->warnings);
    struct error ignored;

    helper_start(helper, &ignored);
    pthread_mutex_lock(&plans->lock);
    for (struct plan *plan; (plan = take_plan(plans));) {
        struct plan_request request = request_for(plans, plan);
        byte_vector arguments = {0};

        pthread_mutex_unlock(&plans->lock);
        plan_request_write(&request, &arguments);
        helper_ask(helper, REQUEST_PATCH_PLAN, &plan->object->file, &arguments, &plan->bytes);
        vector_deinit(&arguments);
        vector_deinit(&request.tables);
        pthread_mutex_lock(&plans->lock);
        publish(plans, plan);
    }
    pthread_mutex_unlock(&plans->lock);
    helper_destroy(helper);
    return NULL;
}

bool plans_open(struct plans *plans, struct error *error)
{
    pthread_mutex_init(&plans->store_lock, NULL);
    pthread_mutex_init(&plans->lock, NULL);
    pthread_cond_init(&plans->changed, NULL);
    plans->warnings = warnings_create();
    plans->helpers.tables = plans->helpers.names = helper_create(plans->warnings);
    for (errno = 0; !errno && plans->planner_count < PLANNER_COUNT; plans->planner_count += !errno)
        errno = pthread_create(&plans->planners[plans->planner_count], NULL, make_plans, plans);

    bool is_open = (!errno || fail(error, "cannot start a thread: %m")) &&
                   helper_start(plans->helpers.tables, error);
    object_store_init(&plans->store, &plans->helpers);
    return is_open;
}

void plans_close(struct plans *plans)
{
    pthread_mutex_lock(&plans->lock);
    plans->is_closing = true;
    pthread_cond_broadcast(&plans->changed);
    pthread_mutex_unlock(&plans->lock);
    for (size_t i = 0; i < plans->planner_count; i++)
        pthread_join(plans->planners[i], NULL);
    vector_each (plan, &plans->all) {
        stub_list_deinit(&(*plan)->stubs);
        patch_plan_deinit(&(*plan)->table);
        vector_deinit(&(*plan)->bytes);
        free(*plan);
    }
    vector_each (object, &plans->files)
        code_release(&(*object)->code);
    vector_deinit(&plans->all);
    vector_deinit(&plans->files);
    object_store_deinit(&plans->store);
    helper_destroy(plans->helpers.tables);
    warnings_destroy(plans->warnings);
}

struct object *plans_object(struct plans *plans, const struct process *process,
                            const struct mapped_file *map)
{
    pthread_mutex_lock(&plans->store_lock);

    struct object *object = object_store_get(&plans->store, process, map);
    pthread_mutex_unlock(&plans->store_lock);
    return object;
}

uint32_t plans_file_number(struct plans *plans, struct object *object)
{
    pthread_mutex_lock(&plans->lock);

    uint32_t number = file_number(plans, object);
    pthread_mutex_unlock(&plans->lock);
    return number;
}

/* With the lock held. */
static struct plan *find_or_add(struct plans *plans, struct object *object, enum object_role role)
{
    vector_each (known, &plans->all) {
        if ((*known)->object == object && (*known)->role == role)
            return *known;
    }

    struct plan *plan = allocate(1, sizeof(*plan));
    *plan = (struct plan){plans->all.count + 1, object, .role = role};
    file_number(plans, object);
    vector_push(&plans->all, plan);

    struct plan_request request = request_for(plans, plan);
    if (!plan_request_concerns(&request, object->file.path))
        publish(plans, plan);
    vector_deinit(&request.tables);
    pthread_cond_broadcast(&plans->changed);
    return plan;
}

struct plan *plans_get(struct plans *plans, struct object *object, enum object_role role)
{
    pthread_mutex_lock(&plans->lock);

    struct plan *plan = find_or_add(plans, object, role);
    pthread_mutex_unlock(&plans->lock);
    return plan;
}

bool plans_await(struct plans *plans, const struct plan *plan, uint64_t deadline)
{
    struct timespec until = timespec_of(deadline);

    pthread_mutex_lock(&plans->lock);
    while (!plan->is_ready &&
           pthread_cond_clockwait(&plans->changed, &plans->lock, CLOCK_MONOTONIC, &until) == 0)
        continue;
    pthread_mutex_unlock(&plans->lock);
    return plan->is_ready;
}

void plans_post_warnings(struct plans *plans)
{
    for (char *text; (text = warnings_take(plans->warnings)); free(text))
        news_post_text(NEWS_WARNING, "%s", text);
}
