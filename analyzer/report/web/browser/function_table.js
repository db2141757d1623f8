// The sortable table of functions, and beside it the details of the chosen one.

const OWN_COLUMN = 2;

class FunctionTable {
    // `onLocate` is asked to show a function in the flame graph.
    constructor(report, address, onLocate) {
        Object.assign(this, { report, address, onLocate });
        this.columns = this.makeColumns();
        this.filter = searchField("Filter the functions", "Filter", {
            input: () => address.amend({ filter: this.filter.value }),
        });
        this.count = html("span", { class: "quiet", role: "status" });
        this.headings = this.columns.map((column) =>
            html(
                "th",
                { class: column.kind, scope: "col" },
                button(column.title, () => this.sortBy(column)),
            ),
        );
        this.body = html("tbody", { keydown: (event) => this.press(event) });
        this.more = button("Show more", () => this.addRows(), { class: "more" });
        this.details = new FunctionDetails(this);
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
            this.details.element,
        );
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
                cell: (name, fn) =>
                    html("div", {}, swatch(report.palette[functions[fn].colour]), nameView(name)),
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
                inMine: {
                    title: "Charged",
                    hint: "In it, and in the code of others that it calls",
                },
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
                hint: "The part of Total that was off the CPU",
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
        return this.weights.unmerged === this.report.everything;
    }

    // Calls and intervals are those of the whole report, and do not apply to a part of it.
    figuresOf(fn) {
        const figures = this.report.functions[fn];

        return (
            (this.showsEverything && (this.weights.report.onlyMine ? figures.charged : figures)) ||
            {}
        );
    }

    isInSelection(fn) {
        return this.total[fn] > 0 || this.figuresOf(fn).calls > 0;
    }

    show(weights) {
        const { address, columns } = this;
        const isNew = weights !== this.weights;
        const listing = JSON.stringify(
            ["filter", "sort", "reversed"].map((name) => address.get(name)),
        );

        if (isNew) {
            const functionOf = (node) => weights.report.nodeFunction[node];

            this.weights = weights;
            this.total = weights.totalsBy(functionOf);
            this.own = weights.ownByFunction();
            this.waiting = weights.waiting?.totalsBy(functionOf);
        }
        if (this.filter.value !== address.get("filter")) this.filter.value = address.get("filter");
        this.sorted = columns[address.numbers("sort", columns.length)[0] ?? OWN_COLUMN];
        if (isNew || listing !== this.listing) this.list();
        this.listing = listing;

        const [asked] = address.numbers("function", this.total.length);
        const chosen = asked !== undefined && this.isInSelection(asked) ? asked : this.listed[0];
        if (isNew || chosen !== this.chosen) this.details.show((this.chosen = chosen));
        this.markChosen();
    }

    choose(fn) {
        this.address.amend({ function: fn });
    }

    sortBy(column) {
        const isReversed = column === this.sorted && !this.address.get("reversed");

        this.address.amend({ sort: this.columns.indexOf(column), reversed: isReversed ? 1 : "" });
    }

    list() {
        const column = this.sorted;
        const isText = ["name", "module"].includes(column.kind);
        const sign = isText === !this.address.get("reversed") ? 1 : -1;
        const matches = this.report.matching(this.filter.value);
        const values = matches.map((_, fn) => column.value(fn));
        const compare = (a, b) =>
            (a === undefined) - (b === undefined) || sign * ((a > b) - (a < b));

        this.listed = [...matches.keys()]
            .filter((fn) => matches[fn] && this.isInSelection(fn))
            .sort((a, b) => compare(values[a], values[b]) || this.total[b] - this.total[a]);
        this.columns.forEach((each, index) => {
            const { title, hint = "" } = (this.weights.report.onlyMine && each.inMine) || each;
            const order = sign > 0 ? "ascending" : "descending";

            Object.assign(this.headings[index].firstChild, { textContent: title, title: hint });
            this.headings[index].setAttribute("aria-sort", each === column ? order : "none");
        });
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
}
