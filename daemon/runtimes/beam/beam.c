/* Erlang and Elixir: finds a VM's modules and the offsets of its structs, or says that it cannot.
 */
#include "daemon/runtimes/beam/beam.h"

#include <stdio.h>

#include "daemon/runtimes/beam/offsets.h"
#include "lib/base/clock.h"

/* The CPU time that a VM may take to start, before its silence is taken for an unknown layout. */
#define START_TIME SECOND

/* One search may fail because the VM was changing what it read. */
#define LEAST_SEARCH_TIME (300 * MILLISECOND)

enum {
    REST_FACTOR = 4 /* searches get a part of the time */
};

static void notice_module(struct beam_catalogue *catalogue, struct beam_module *module)
{
    beam_tails_notice(&CONTAINER_OF(catalogue, struct beam, catalogue)->tails, module);
}

static struct runtime *attach(struct process *process, const struct mapping *mapping,
                              struct object_data *file)
{
    struct beam *beam = allocate(1, sizeof(*beam));

    code_retain(&mapping->object->code);
    beam->object = mapping->object;
    beam->emulator = CONTAINER_OF(file, struct beam_emulator, data);
    beam->bias = mapping->bias;
    beam->catalogue = (struct beam_catalogue){.memory = process_memory(process),
                                              .object = mapping->object->file.path,
                                              .notice = notice_module};
    beam->tails.catalogue = &beam->catalogue;
    return &beam->runtime;
}

static void destroy(struct runtime *runtime)
{
    struct beam *beam = beam_of(runtime);

    beam_tails_deinit(&beam->tails);
    beam_catalogue_deinit(&beam->catalogue);
    beam_atoms_deinit(&beam->atoms);
    beam_bifs_deinit(&beam->bifs);
    code_release(&beam->object->code);
    memo_deinit(&beam->spins);
    free(beam);
}

/* False for a process that has ended. */
static bool has_had_time_to_start(pid_t pid)
{
    struct timespec used;
    clockid_t clock;

    return clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &used) == 0 &&
           nanoseconds_of(used) > START_TIME;
}

/* Calls `find` if a search is due. False once it is plain that it will not succeed. */
static bool go_on_searching(struct beam *beam, struct beam_search *search, uint64_t now,
                            bool (*find)(struct beam *beam))
{
    if (now < search->next)
        return true;

    uint64_t began = read_clock(CLOCK_THREAD_CPUTIME_ID);
    bool is_last = search->since && now > search->since + LEAST_SEARCH_TIME &&
                   has_had_time_to_start(beam->runtime.process->pid);

    if (find(beam)) {
        search->next = UINT64_MAX;
        return true;
    }
    search->since = search->since ?: now;
    search->next =
        is_last ? UINT64_MAX : now + REST_FACTOR * (read_clock(CLOCK_THREAD_CPUTIME_ID) - began);
    return !is_last;
}

static bool find_offsets(struct beam *beam)
{
    struct process *process = beam->runtime.process;
    struct beam_settings offsets = {0};

    if (!beam_offsets_find(beam->catalogue.memory, beam->emulator, beam->bias,
                           beam->catalogue.normal_exit, &offsets))
        return false;
    process->settings.beam = offsets;
    start_capture(process, CAPTURE_beam);
    return true;
}

static bool find_names(struct beam *beam)
{
    struct process *process = beam->runtime.process;
    struct target_memory memory = beam->catalogue.memory;
    struct beam_settings offsets = process->settings.beam;
    struct range table = beam->emulator->bifs;

    if (!beam_offsets_find_names(memory, beam->emulator, beam->bias, &beam->atoms, &offsets))
        return false;
    process->settings.beam = offsets;
    beam_bifs_read(&beam->bifs, &beam->atoms, memory,
                   (struct range){table.start + beam->bias, table.end + beam->bias, 0},
                   beam->catalogue.object);
    return true;
}

static void learn_names(struct beam *beam, uint64_t now)
{
    struct beam_settings *settings = &beam->runtime.process->settings.beam;

    if (!go_on_searching(beam, &beam->name_search, now, find_names))
        warnings_add(
            beam->runtime.warnings,
            "the atoms or processes of %s are laid out in an unknown way, so its BIFs have "
            "their C names, and --group task has no names at all",
            beam->catalogue.object);
    if (settings->initial_call && !settings->initial_call_key)
        settings->initial_call_key =
            beam_atoms_search(&beam->atoms, beam->catalogue.memory, "$initial_call");
}

static void name_task(struct runtime *runtime, const struct capture *capture, char *name,
                      size_t size)
{
    struct beam *beam = beam_of(runtime);
    struct target_memory memory = beam->catalogue.memory;
    struct beam_section section;

    if (!capture_section(capture, SECTION_BEAM, &section, sizeof(section)) || !section.process)
        return;

    AUTO_FREE char *initial_call =
        section.name ? NULL : beam_atoms_function(&beam->atoms, memory, section.initial_call);
    snprintf(name, size, "%s",
             initial_call ?: beam_atoms_name(&beam->atoms, memory, section.name) ?: TRACE_UNKNOWN);
}

static bool find_list(struct beam *beam)
{
    struct range variables = beam->emulator->descriptor;

    return beam_catalogue_locate(&beam->catalogue, variables.start + beam->bias,
                                 variables.end + beam->bias);
}

/* False once it is plain that there is no list, or none that is understood. */
static bool read_modules(struct beam *beam, uint64_t now)
{
    return go_on_searching(beam, &beam->list_search, now, find_list) &&
           (!beam->catalogue.descriptor || beam_catalogue_update(&beam->catalogue, now));
}

static void refresh(struct runtime *runtime, uint64_t now)
{
    struct beam *beam = beam_of(runtime);

    beam->refreshed_at = now;
    if (beam->is_not_understood)
        return;
    beam->is_not_understood = !read_modules(beam, now);
    if (beam->is_not_understood)
        warnings_add(
            runtime->warnings,
            "%s does not list its modules in a known layout, so only its native frames are "
            "shown; Erlang frames need the JIT of OTP 25 to 29",
            beam->catalogue.object);
    else if (beam->catalogue.normal_exit &&
             !go_on_searching(beam, &beam->offset_search, now, find_offsets))
        warnings_add(runtime->warnings,
                     "the schedulers of %s are laid out in an unknown way, so time in BIFs, NIFs "
                     "and garbage collection has no Erlang callers",
                     beam->catalogue.object);
    if (runtime->process->settings.beam.stack_end)
        learn_names(beam, now);
}

const struct runtime_operations beam_runtime = {
    .recognises = beam_emulator_recognise,
    .open_file = beam_emulator_open,
    .attach = attach,
    .refresh = refresh,
    .begin_walk = beam_begin_walk,
    .step = beam_step,
    .end_walk = beam_end_walk,
    .name_task = name_task,
    .destroy = destroy,
};
