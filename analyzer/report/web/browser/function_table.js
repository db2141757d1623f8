// The sortable table of functions, and beside it the callers and callees of the chosen one.

const ROWS_AT_A_TIME = 100;
const NEIGHBOURS_AT_FIRST = 8;

function shareView(weight, whole) {
    return html(
        "span",
        { class: "share", style: `--share: ${whole ? (100 * weight) / whole : 0}%` },
        formatShare(weight, whole),
    );
}

class FunctionTable {
    // `onLocate` is asked to show a function in the flame graph.
    constructor(report, onLocate) {
        this.report = report;
        this.onLocate = onLocate;
        this.columns = this.makeColumns();
        this.order = { column: this.columns[2], sign: -1 };
        this.filter = html("input", {
            type: "search",
            placeholder: "Filter",
            "aria-label": "Filter the functions",
            spellcheck: "false",
            input: () => this.list(),
        });
        this.count = html("span", { class: "quiet", role: "status" });
        this.headings = this.columns.map((column) =>
            html(
                "th",
                { class: column.kind, scope: "col" },
                button(column.title, () => this.sortBy(column), { title: column.hint ?? "" }),
            ),
        );
        this.body = html("tbody", { keydown: (event) => this.press(event) });
        this.more = button("Show more", () => this.addRows(), { class: "more" });
        this.details = html("section", {
            class: "card details",
            "aria-label": "Callers and callees",
        });
        this.element = html(
            "div",
            { class: "functions", style: `--columns: ${this.columns.length}` },
            html(
                "section",
                { class: "card" },
                html(
                    "div",
                    { class: "toolbar" },
                    html("h2", {}, "Functions"),
                    html("span", { class: "gap" }),
                    this.count,
                    this.filter,
                ),
                html(
                    "div",
                    { class: "scrolled" },
                    html("table", {}, html("thead", {}, html("tr", {}, this.headings)), this.body),
                    this.more,
                ),
            ),
            this.details,
        );
        this.show(report.everything);
    }

    // A column sorts by `value`, where undefined is not measured, and shows `cell` of that value.
    makeColumns() {
        const { report } = this,
            { functions } = report;
        const weightCell = (weight) => [
            html("span", { class: "quiet" }, report.formatWeight(weight)),
            shareView(weight, this.weights.whole),
        ];

        return [
            {
                title: "Function",
                kind: "name",
                value: (fn) => functions[fn].name,
                cell: (name, fn) => [swatch(report.palette[functions[fn].colour]), name],
            },
            {
                title: "Module",
                kind: "module",
                value: (fn) => functions[fn].module,
                cell: (name) => name,
            },
            {
                title: "Own",
                kind: "weight",
                hint: "In the function itself",
                value: (fn) => this.own[fn],
                cell: weightCell,
            },
            {
                title: "Total",
                kind: "weight",
                hint: "In the function and all that it calls",
                value: (fn) => this.total[fn],
                cell: weightCell,
            },
            report.nodeWaiting && {
                title: "Waiting",
                kind: "count",
                hint: "The part of Own that was off the CPU",
                value: (fn) => this.waiting[fn],
                cell: formatDuration,
            },
            report.counted && {
                title: "Calls",
                kind: "calls",
                value: (fn) => this.figuresOf(fn).calls,
                cell: formatCount,
            },
            report.counted && {
                title: "Per call",
                kind: "count",
                hint: "What is charged to its body, divided by calls",
                value: (fn) => this.figuresOf(fn).perCall,
                cell: (weight) => report.formatWeight(weight),
            },
        ].filter(Boolean);
    }

    get showsEverything() {
        return this.weights === this.report.everything;
    }

    // Calls and intervals are those of the whole report, and do not apply to a part of it.
    figuresOf(fn) {
        return this.showsEverything ? this.report.functions[fn] : {};
    }

    show(weights) {
        this.weights = weights;
        this.total = weights.totalsBy((node) => this.report.nodeFunction[node]);
        this.own = weights.ownByFunction();
        this.waiting = weights.waiting?.ownByFunction();
        this.list();
        this.choose(this.chosen ?? this.listed[0]);
    }

    sortBy(column) {
        const natural = ["name", "module"].includes(column.kind) ? 1 : -1;

        this.order = { column, sign: column === this.order.column ? -this.order.sign : natural };
        this.list();
    }

    list() {
        const { column, sign } = this.order;
        const matches = this.report.matching(this.filter.value);
        const values = matches.map((_, fn) => column.value(fn));
        const compare = (a, b) =>
            (a === undefined) - (b === undefined) || sign * ((a > b) - (a < b));

        this.listed = [...matches.keys()]
            .filter((fn) => matches[fn] && (this.total[fn] > 0 || this.figuresOf(fn).calls > 0))
            .sort((a, b) => compare(values[a], values[b]) || this.total[b] - this.total[a]);
        this.headings.forEach((heading, index) =>
            heading.setAttribute(
                "aria-sort",
                this.columns[index] !== column ? "none" : sign > 0 ? "ascending" : "descending",
            ),
        );
        this.count.textContent = formatPlural(this.listed.length, "function");
        this.body.replaceChildren();
        this.addRows();
    }

    addRows() {
        const first = this.body.children.length;
        const cell = (column, fn, value = column.value(fn)) =>
            html(
                "td",
                { class: column.kind, title: this.report.functions[fn].label },
                value === undefined ? "–" : column.cell(value, fn),
            );

        this.body.append(
            ...this.listed.slice(first, first + ROWS_AT_A_TIME).map((fn) =>
                html(
                    "tr",
                    { focus: () => this.choose(fn) },
                    this.columns.map((column) => cell(column, fn)),
                ),
            ),
        );
        this.more.hidden = this.body.children.length === this.listed.length;
        this.markChosen();
    }

    // The table is one stop for the Tab key: the chosen row, or else the first.
    markChosen() {
        const rows = [...this.body.children],
            chosen = rows[this.listed.indexOf(this.chosen)];

        for (const row of rows) {
            row.setAttribute("aria-current", row === chosen);
            row.tabIndex = row === (chosen ?? rows[0]) ? 0 : -1;
        }
    }

    press(event) {
        const row = event.target;

        onKey(event, {
            ArrowUp: () => row.previousSibling?.focus(),
            ArrowDown: () => {
                if (!row.nextSibling) this.addRows();
                row.nextSibling?.focus();
            },
            Enter: () => this.onLocate(this.chosen),
        });
    }

    choose(fn) {
        this.chosen = fn;
        this.markChosen();
        this.details.hidden = fn === undefined;
        if (fn !== undefined) this.details.replaceChildren(this.describe(fn));
    }

    describe(fn) {
        const { report, weights } = this,
            { nodeFunction, parent } = report;
        const { name, module, source, remark } = report.functions[fn],
            { calls, interval } = this.figuresOf(fn);
        const callerOf = (node) => nodeFunction[parent[node]];
        const fact = (title, weight) => [
            title,
            formatShare(weight, weights.whole),
            " ",
            html("small", {}, report.formatWeight(weight)),
        ];
        const edges = this.showsEverything ? report.countedEdges : [];
        const callsBy = (near, far) =>
            new Map(
                edges.filter((edge) => edge[near] === fn).map((edge) => [edge[far], edge.calls]),
            );
        const notes = [
            interval &&
                `Its own share is ${interval[0].toFixed(1)} to ${interval[1].toFixed(1)}%, with 95% confidence.`,
            remark,
        ];

        return html(
            "div",
            { class: "scrolled" },
            html("h2", { class: "name" }, name),
            html("p", {}, module),
            html("p", { class: "quiet" }, source),
            factsView([
                fact("Own", this.own[fn]),
                fact("Total", this.total[fn]),
                ...(calls === undefined ? [] : [["Calls", formatCount(calls)]]),
            ]),
            html("p", { class: "quiet notes" }, notes.filter(Boolean).join(" ")),
            this.total[fn] > 0 && button("Show in the flame graph", () => this.onLocate(fn)),
            this.neighbours("Callers", callsBy("callee", "caller"), (node) =>
                nodeFunction[node] === fn ? callerOf(node) : -1,
            ),
            this.neighbours("Callees", callsBy("caller", "callee"), (node) =>
                callerOf(node) === fn ? nodeFunction[node] : -1,
            ),
        );
    }

    // Each with the weight of the stacks that hold that call, as a share of the chosen function's.
    neighbours(title, calls, keyOf) {
        const { report } = this,
            totals = this.weights.totalsBy(keyOf);
        const found = [...totals.keys()]
            .filter((fn) => fn !== ROOT && (totals[fn] > 0 || calls.has(fn)))
            .sort((a, b) => totals[b] - totals[a]);
        const follow = (fn) => {
            this.choose(fn);
            this.details.querySelector("button")?.focus({ preventScroll: true });
        };
        const item = (fn) =>
            html(
                "li",
                {},
                button(
                    [
                        html("span", { class: "name" }, report.functions[fn].name),
                        calls.has(fn) &&
                            html("span", { class: "quiet" }, `${formatCount(calls.get(fn))}×`),
                        html("span", { class: "quiet" }, report.formatWeight(totals[fn])),
                        shareView(totals[fn], this.total[this.chosen]),
                    ],
                    () => follow(fn),
                    { title: report.functions[fn].label },
                ),
            );
        const list = html("ul");
        const extend = (count) => {
            list.append(
                ...found.slice(list.children.length, list.children.length + count).map(item),
            );
            more.hidden = list.children.length === found.length;
        };
        const more = button("Show more", () => extend(ROWS_AT_A_TIME), { class: "more" });

        extend(NEIGHBOURS_AT_FIRST);
        return html(
            "div",
            { class: `neighbours ${title.toLowerCase()}` },
            html("h3", {}, title),
            found.length ? list : html("p", { class: "quiet" }, "None"),
            more,
        );
    }
}
