#include "analyzer/live/view.h"

#include <sys/param.h>

#include "analyzer/live/screen.h"
#include "analyzer/model/fold/fold.h"

void view_init(struct view *view, const struct selection *selection,
               const struct report_request *request)
{
    *view = (struct view){*selection, .request = *request, .shows_mine = true};
    view->selection.may_be_empty = true;
    tally_init(&view->tally, &view->selection);
}

void view_deinit(struct view *view)
{
    tally_deinit(&view->tally);
    free(view->text);
}

void view_outdate(struct view *view)
{
    free(view->text);
    view->text = NULL;
}

void view_press(struct view *view, char key)
{
    if (key == 'm' || key == 'a')
        view->shows_mine = key == 'm';
    else if (key == '\t')
        view->shows_mine = !view->shows_mine;
    else if (key == 's')
        view->request.sort = view->request.sort == SORT_TOTAL ? SORT_OWN : SORT_TOTAL;
    else if (key == 'r' && !view->tally.metric.is_level)
        tally_start_over(&view->tally);
    view_outdate(view);
}

static bool take_profile(struct view *view, struct profile *profile, bool mine, struct error *error)
{
    profile_deinit(profile);
    *profile = (struct profile){0};
    view->selection.mine = view->selection.with_charges = mine;
    return fold(&view->tally, profile, error);
}

static bool write_text(struct view *view, const struct report_request *request, size_t *lines,
                       struct error *error)
{
    size_t size;

    view_outdate(view);

    FILE *out = open_memstream(&view->text, &size);
    if (!out)
        return fail(error, "cannot show the profile: %m");

    bool written = top_report.write(request, out, error);
    fclose(out);
    *lines = 0;
    for (const char *next = view->text; *next; next++)
        *lines += *next == '\n';
    return written;
}

bool view_render(struct view *view, struct error *error)
{
    CLEANUP(profile_deinit) struct profile profile = {0};
    struct screen_size size = screen_size();
    struct report_request request = view->request;
    size_t lines;

    if (view->text)
        return true;
    if (!take_profile(view, &profile, view->shows_mine, error))
        return false;

    /* A table of one row would be all there is to see. */
    if (view->shows_mine && !has_any_of_mine(&profile) && profile_weight(&profile)->amount) {
        if (!take_profile(view, &profile, false, error))
            return false;
        profile_warn(&profile, NONE_IS_MINE);
    }

    /* One row shows how many lines the rest takes. */
    request.profile = &profile;
    request.width = size.columns;
    request.limit = 1;
    if (!write_text(view, &request, &lines, error))
        return false;

    size_t tables = groups_threads(&view->selection) ? 2 : 1;
    request.limit =
        MIN(1 + (size.rows - MIN(size.rows, lines + 1)) / tables, view->request.limit ?: SIZE_MAX);
    return write_text(view, &request, &lines, error);
}

char *view_footer(const struct view *view, const char *state)
{
    return format_string(" %s | q quit  %s  s sort%s ", state,
                         view->shows_mine ? "[m mine]  a all" : "m mine  [a all]",
                         view->tally.metric.is_level ? "" : "  r restart");
}
