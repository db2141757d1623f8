#include "symbolize/builds.h"

#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>

#include "objects/tables/summary.h"

static struct build *build_of(struct builds *builds, const char *id)
{
    bool added;
    uint32_t index = intern_string(&builds->ids, id, &added);

    if (added) {
        struct build *build = allocate(1, sizeof(*build));

        build->file.fd = -1;
        vector_push(&builds->by_id, build);
    }
    return builds->by_id.items[index];
}

static struct object_file describe(const struct builds *builds, int fd, char *path)
{
    struct stat status = {0};

    fstat(fd, &status);
    return (struct object_file){fd, builds->root_fd, path, status.st_size,
                                .modified = status.st_mtim};
}

static enum richness richness_of(const struct summary *summary)
{
    if (summary_section(summary, ".debug_abbrev") || summary_section(summary, ".zdebug_abbrev") ||
        summary_section(summary, ".debug_str"))
        return HAS_DWARF;
    return summary_section(summary, ".symtab") ? HAS_SYMBOLS : HAS_CODE;
}

static struct summary summarise(struct builds *builds, const struct object_file *file)
{
    struct summary summary;
    byte_vector reply = {0};

    if (is_elf_file(file->fd))
        helper_ask(builds->helper, REQUEST_SUMMARY, file, NULL, &reply);
    summary_read(&summary, reply);
    return summary;
}

static bool has_build_id(struct builds *builds, const struct object_file *file, const char *id)
{
    CLEANUP(summary_deinit) struct summary summary = summarise(builds, file);

    return strcmp(summary.build_id, id) == 0;
}

static void consider(struct builds *builds, const char *given_path)
{
    AUTO_FREE char *path = realpath(given_path, NULL);
    AUTO_CLOSE int fd = path ? open_in_root(builds->root_fd, path) : -1;
    struct object_file file = describe(builds, fd, path);
    CLEANUP(summary_deinit) struct summary summary = summarise(builds, &file);

    if (!summary.build_id[0])
        return;

    struct build *build = build_of(builds, summary.build_id);
    if (richness_of(&summary) > build->richness) {
        build->richness = richness_of(&summary);
        free(build->best_path);
        build->best_path = copy_string(path);
    }
}

bool builds_search(struct builds *builds, const char *path, struct error *error)
{
    FTS *walk = access(path, R_OK) == 0 ? fts_open((char *[]){(char *)path, NULL},
                                                   FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL)
                                        : NULL;

    if (!walk)
        return fail(error, "cannot search %s: %m", path);
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
            consider(builds, entry->fts_path);
        else if (entry->fts_info == FTS_DNR)
            print_notice("cannot search %s: %s", entry->fts_path, strerror(entry->fts_errno));
    }
    fts_close(walk);
    return true;
}

static int download(struct builds *builds, const char *id)
{
    bool is_late;

    return builds->downloads.source.find(&builds->downloads.source, id, &is_late);
}

/* For a file that a chosen one refers to. */
static int find_debug_file(struct debug_source *source, const char *id, bool *is_late)
{
    struct builds *builds = CONTAINER_OF(source, struct builds, source);
    const struct build *build = build_of(builds, id);

    *is_late = false;
    return build->richness == HAS_DWARF ? open_in_root(builds->root_fd, build->best_path)
                                        : download(builds, id);
}

static void open_build(struct builds *builds, struct build *build, const char *id,
                       const char *object)
{
    AUTO_FREE char *installed = format_string(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2);

    consider(builds, installed);
    if (object[0] == '/')
        consider(builds, object);
    build->object = copy_string(object);

    int fd =
        build->best_path ? open_in_root(builds->root_fd, build->best_path) : download(builds, id);
    build->file = describe(builds, fd, copy_string(build->best_path ?: object));
    if (!has_build_id(builds, &build->file, id)) {
        close_variable(&build->file.fd);
        build->file.fd = -1;
    }
    build->names = (struct object_names){builds->helper, .file = &build->file};
}

static void name(struct trace_namer *namer, const char *object, const char *id, uint64_t address,
                 named_frames *names)
{
    struct builds *builds = CONTAINER_OF(namer, struct builds, namer);

    if (!is_build_id(id))
        return;

    struct build *build = build_of(builds, id);
    if (!build->object)
        open_build(builds, build, id, object);
    build->asked++;

    const named_frames *found = &object_names_find(&build->names, address)->frames;
    if (found->items[0].function.kind == TRACE_UNNAMED)
        return;
    build->named++;
    vector_append(names, found->items, found->count);
    vector_each (frame, names) {
        if (!frame->function.file[0])
            frame->function.module = basename(object); /* not the debug file's name */
    }
}

bool builds_init(struct builds *builds, struct warnings *warnings, struct error *error)
{
    *builds = (struct builds){{name},
                              {.find = find_debug_file},
                              helper_create(warnings),
                              .root_fd = open("/", O_PATH | O_CLOEXEC)};
    downloads_init(&builds->downloads, warnings, UINT64_MAX);
    helper_set_debug_source(builds->helper, &builds->source);
    return helper_start(builds->helper, error);
}

void builds_deinit(struct builds *builds)
{
    vector_each (each, &builds->by_id) {
        struct build *build = *each;

        object_names_deinit(&build->names);
        close_variable(&build->file.fd);
        free(build->file.path);
        free(build->best_path);
        free(build->object);
        free(build);
    }
    vector_deinit(&builds->by_id);
    intern_deinit(&builds->ids);
    downloads_deinit(&builds->downloads);
    helper_destroy(builds->helper);
    close_variable(&builds->root_fd);
}
