// What held threads up: waits by function and reason, and stalls, which select their time.

const STALLS_AT_FIRST = 3;

// A column is a heading, its cells' class, and the text of a row. Empty columns are left out.
function delayTable(columns, rows, describe) {
    const used = columns.filter(([, , text]) => rows.some(text));
    const cells = (row) =>
        used.map(([, kind, text]) => html("td", { class: kind }, text(row) || "-"));

    return html(
        "table",
        {},
        html(
            "thead",
            {},
            html(
                "tr",
                {},
                used.map(([heading, kind]) => html("th", { class: kind }, heading)),
            ),
        ),
        html("tbody", {}, ...rows.map((row) => describe(row, cells(row)))),
    );
}

function activeRow(cells, attributes, act) {
    const keydown = (event) => onKey(event, { Enter: act });

    return html("tr", { tabindex: 0, click: act, keydown, ...attributes }, cells);
}

function waitRows(row, cells) {
    const details = html(
        "tr",
        { class: "explained", hidden: "" },
        html(
            "td",
            { colspan: cells.length },
            row.details.map((sentence) => html("p", {}, sentence)),
        ),
    );
    const summary = activeRow(cells, { "aria-expanded": false }, () => {
        details.hidden = !details.hidden;
        summary.setAttribute("aria-expanded", !details.hidden);
    });

    return [summary, details];
}

function waitsOfKind({ title, time, rows, omitted }, index) {
    const columns = [
        ["Waited", "figure", (row) => formatDuration(row.time)],
        ["Count", "figure lesser", (row) => row.count && formatCount(row.count)],
        ["Longest", "figure lesser", (row) => row.longest && formatDuration(row.longest)],
        ["Reason", "", (row) => row.reason],
        ["Group", "text", (row) => row.group],
        ["Function", "text", (row) => row.label],
        ["Lock", "text lesser", (row) => row.locks],
        ["Woken by", "text", (row) => row.wakers],
    ];

    return html(
        "details",
        index ? {} : { open: "" },
        html("summary", {}, `${title}: ${rows.length ? formatDuration(time) : "none"}`),
        rows.length > 0 && html("div", { class: "scrolled" }, delayTable(columns, rows, waitRows)),
        omitted > 0 &&
            html("p", { class: "quiet" }, `${omitted} more; -f waits --limit 0 shows all.`),
    );
}

function waitsView(kinds) {
    if (!kinds?.length) return false;
    return html(
        "section",
        { class: "card delays waits" },
        html(
            "div",
            { class: "toolbar" },
            html("h2", {}, "Waits"),
            html("span", { class: "gap" }),
            html("span", { class: "quiet" }, "Of the whole report. Click a row for its stacks"),
        ),
        kinds.map(waitsOfKind),
    );
}

function stallsView(stalls, address) {
    if (!stalls?.rows.length) return false;

    const columns = [
        ["Length", "figure", (row) => formatDuration(row.length)],
        ["Usual", "figure lesser", (row) => row.usual && formatDuration(row.usual)],
        ["Waiting", "figure lesser", (row) => row.waiting && formatDuration(row.waiting)],
        ["Start", "figure", (row) => `${(row.start / 1e9).toFixed(3)} s`],
        ["Thread", "text lesser", (row) => `${row.thread} ${row.tid}`],
        ["Function", "text", (row) => row.label],
    ];
    const table = delayTable(columns, stalls.rows, (row, cells) =>
        activeRow(cells, { title: `${row.trail}\n${row.options}` }, () =>
            address.go({ range: row.range, thread: row.lane || "", kind: "", zoom: "" }),
        ),
    );
    const later = [...table.tBodies[0].rows].slice(STALLS_AT_FIRST);
    const more = button(
        `Show ${later.length} more`,
        () => {
            for (const row of later) row.hidden = false;
            more.remove();
        },
        { class: "more" },
    );

    for (const row of later) row.hidden = true;
    return html(
        "section",
        { class: "card delays stalls" },
        html(
            "div",
            { class: "toolbar" },
            html("h2", {}, "Stalls"),
            html("span", { class: "gap" }),
            html("span", { class: "quiet" }, `Click one to select it. ${stalls.caveat}`),
        ),
        table,
        later.length > 0 && more,
    );
}
