#include "daemon/instruments/calls/counted_files.h"

#include <fcntl.h>

static void destroy_plan(struct counted_plan *plan)
{
    if (!plan)
        return;
    stubs_deinit(&plan->model);
    vector_deinit(&plan->relays);
    stub_list_deinit(&plan->stubs);
    patch_plan_deinit(&plan->table);
    vector_deinit(&plan->bytes);
    free(plan->reported);
    free(plan);
}

void counted_files_deinit(struct counted_files *files)
{
    vector_each (plan, &files->plans)
        destroy_plan(*plan);
    id_map_each (struct counted_file, file, &files->by_object) {
        code_release(&file->object->code);
        free(file);
    }
    id_map_deinit(&files->by_object);
    vector_deinit(&files->numbered);
    vector_deinit(&files->plans);
}

struct counted_file *counted_files_of(struct counted_files *files, struct object *object)
{
    struct counted_file *file = id_map_get(&files->by_object, (uintptr_t)object);

    if (!file) {
        file = allocate(1, sizeof(*file));
        file->object = object;
        code_retain(&object->code);
        id_map_put(&files->by_object, (uintptr_t)object, file);
    }
    return file;
}

void counted_files_add(struct counted_files *files, const struct guardian_link *link,
                       struct cursor news)
{
    struct file_news file;

    cursor_copy(&news, &file, sizeof(file));

    AUTO_CLOSE int root_fd = guardian_open(link, file.root_fd, O_PATH);
    struct object *object = object_store_share(files->store, guardian_open(link, file.fd, O_RDONLY),
                                               root_fd, cursor_string(&news));
    vector_push(&files->numbered, counted_files_of(files, object));
    code_release(&object->code);
}

static void describe_stubs(struct counted_plan *plan)
{
    if (plan->stubs.requests.count)
        stub_list_write_model(&plan->stubs, &plan->model);
    vector_each (request, &plan->stubs.requests) {
        const struct site *site = request->site;

        for (int i = 0; i < site->relay_count; i++)
            vector_push(&plan->relays,
                        (struct relay_place){site->relays[i].address, site->address});
    }
    vector_sort(&plan->relays, compare_by_start);
}

const struct counted_plan *counted_files_add_plan(struct counted_files *files, struct cursor news)
{
    struct counted_plan *plan = allocate(1, sizeof(*plan));
    struct plan_news about;

    cursor_copy(&news, &about, sizeof(about));
    plan->file = files->numbered.items[about.file - 1];
    bytes_add(&plan->bytes, news.next, news.left);
    patch_plan_read(&plan->table, cursor_over(plan->bytes.items, plan->bytes.count),
                    plan->file->object->file.path);
    stub_list_init(&plan->stubs, &plan->table, files->callers);
    describe_stubs(plan);
    plan->reported = allocate(plan->table.functions.count + 1, 1);

    plan->file->is_planned = true;
    if (plan->stubs.counts)
        plan->file->plan = plan;
    vector_each (function, &plan->table.functions)
        plan->file->has_variants |= function->named_at != function->start && plan->stubs.counts;

    /* Plans get ready in another order than they were numbered in. */
    if (files->plans.count < about.number)
        vector_resize(&files->plans, about.number);
    files->plans.items[about.number - 1] = plan;
    return plan;
}
