#include "analyzer/report/web/assets.h"

#include "lib/base/embed.h"

#define ASSET(name, file) EMBED(name, "analyzer/report/web/browser/" file)

ASSET(flame_graph_css, "flame_graph.css");
ASSET(page_css, "page.css");
ASSET(widgets_js, "widgets.js");
ASSET(address_js, "address.js");
ASSET(frames_js, "frames.js");
ASSET(search_js, "search.js");
ASSET(function_details_js, "function_details.js");
ASSET(stacks_js, "stacks.js");
ASSET(flame_view_js, "flame_view.js");
ASSET(flame_graph_js, "flame_graph.js");
ASSET(picture_js, "picture.js");
ASSET(timeline_js, "timeline.js");
ASSET(function_table_js, "function_table.js");
ASSET(metrics_js, "metrics.js");
ASSET(delays_js, "delays.js");
ASSET(page_js, "page.js");

void write_style(FILE *out, enum document document)
{
    fputs(flame_graph_css, out);
    if (document == DOCUMENT_PAGE)
        fputs(page_css, out);
}

void write_script(FILE *out, enum document document)
{
    fprintf(out, "%s%s%s%s%s%s%s", widgets_js, address_js, stacks_js, frames_js, flame_view_js,
            search_js, flame_graph_js);
    if (document == DOCUMENT_PAGE)
        fprintf(out, "%s%s%s%s%s%s", timeline_js, function_details_js, function_table_js,
                metrics_js, delays_js, page_js);
    else
        fputs(picture_js, out);
}
