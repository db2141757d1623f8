// The panel beside the table: one function's figures, its lines, and its callers and callees.

const ROWS_AT_A_TIME = 100;
const PARTS_AT_FIRST = 8;

function shareView(weight, whole) {
    return html(
        "span",
        { class: "share", style: `--share: ${whole ? (100 * weight) / whole : 0}%` },
        formatShare(weight, whole),
    );
}

class FunctionDetails {
    constructor(table) {
        this.table = table;
        this.report = table.report;
        this.element = html("section", {
            class: "card details",
            "aria-label": "The chosen function",
        });
    }

    show(fn) {
        this.fn = fn;
        this.element.hidden = fn === undefined;
        if (fn !== undefined) this.element.replaceChildren(this.describe());
    }

    describe() {
        const { fn, report, table } = this;
        const { weights } = table;
        const { nodeFunction, parent, onlyMine } = weights.report;
        const { name, module, source, remark } = report.functions[fn];
        const { calls, interval } = table.figuresOf(fn);
        const callerOf = (node) => nodeFunction[parent[node]];
        const fact = (title, weight) => [
            title,
            formatShare(weight, weights.whole),
            " ",
            html("small", {}, report.formatWeight(weight)),
        ];
        const notes = [
            interval &&
                `Its ${onlyMine ? "charged" : "own"} share is ${interval[0].toFixed(1)} to ${interval[1].toFixed(1)}%, with 95% confidence.`,
            remark,
        ];

        return html(
            "div",
            { class: "scrolled" },
            html("h2", { class: "name" }, name),
            html("p", {}, module),
            source && html("p", { class: "quiet" }, `Defined in ${source}`),
            factsView([
                fact(onlyMine ? "Charged" : "Own", table.own[fn]),
                fact("Total", table.total[fn]),
                ...(calls === undefined ? [] : [["Calls", formatCount(calls)]]),
            ]),
            html("p", { class: "quiet notes" }, notes.filter(Boolean).join(" ")),
            table.total[fn] > 0 && button("Show in the flame graph", () => table.onLocate(fn)),
            onlyMine && this.expenses(),
            report.nodePlace && this.lines(),
            this.neighbours("Callers", "callee", "caller", (node) =>
                nodeFunction[node] === fn ? callerOf(node) : -1,
            ),
            this.neighbours("Callees", "caller", "callee", (node) =>
                callerOf(node) === fn ? nodeFunction[node] : -1,
            ),
        );
    }

    // What it is charged with, by the first frame of others' code below it.
    expenses() {
        const { fn, report, table } = this;
        const { nodeFunction, parent, functions } = report;
        const sums = new Float64Array(functions.length);
        const entry = new Int32Array(parent.length);

        table.weights.unmerged.own.forEach((weight, node) => {
            if (node === ROOT || functions[nodeFunction[node]].mine) return;
            entry[node] =
                nodeFunction[parent[node]] === fn ? nodeFunction[node] : entry[parent[node]];
            sums[entry[node]] += weight;
        });

        const found = [...sums.keys()].filter((other) => other !== ROOT && sums[other] > 0);
        return (
            found.length > 0 &&
            this.parts("Spent in", found, sums, (other, figures) =>
                html(
                    "div",
                    { title: functions[other].label },
                    nameView(functions[other].name),
                    figures,
                ),
            )
        );
    }

    // Each with what is called from there.
    lines() {
        const { nodeFunction, nodePlace, places } = this.report;
        const totals = this.table.weights.unmerged.totalsBy(
            (node) => (nodeFunction[node] === this.fn ? nodePlace[node] : -1),
            places.length,
        );
        const found = [...totals.keys()].filter((place) => totals[place] > 0);

        return (
            found.some(Boolean) &&
            this.parts("Lines", found, totals, (place, figures) =>
                html(
                    "div",
                    { title: places[place] },
                    nameView(places[place].split("/").at(-1) || "no line"),
                    figures,
                ),
            )
        );
    }

    // Each with the weight of the stacks that hold that call. `near` is this function's end of it.
    neighbours(title, near, far, keyOf) {
        const { report, table } = this;
        const totals = table.weights.totalsBy(keyOf);
        const isShown = (other) => !table.weights.report.onlyMine || report.functions[other].mine;
        const calls = new Map(
            (table.showsEverything ? report.countedEdges : [])
                .filter((edge) => edge[near] === this.fn && isShown(edge[far]))
                .map((edge) => [edge[far], edge.calls]),
        );
        const found = [...totals.keys()].filter(
            (other) => other !== ROOT && (totals[other] > 0 || calls.has(other)),
        );
        const follow = (other) => {
            table.choose(other);
            this.element.querySelector("button")?.focus({ preventScroll: true });
        };

        return this.parts(title, found, totals, (other, figures) =>
            button(
                [
                    nameView(report.functions[other].name),
                    calls.has(other) &&
                        html("span", { class: "quiet" }, `${formatCount(calls.get(other))}×`),
                    ...figures,
                ],
                () => follow(other),
                { title: report.functions[other].label },
            ),
        );
    }

    // Heaviest first, each as a share of the function's total.
    parts(title, keys, weights, view) {
        const list = html("ul");
        const item = (key) =>
            html(
                "li",
                {},
                view(key, [
                    html("span", { class: "quiet" }, this.report.formatWeight(weights[key])),
                    shareView(weights[key], this.table.total[this.fn]),
                ]),
            );
        const extend = (count) => {
            list.append(
                ...keys.slice(list.children.length, list.children.length + count).map(item),
            );
            more.hidden = list.children.length === keys.length;
        };
        const more = button("Show more", () => extend(ROWS_AT_A_TIME), { class: "more" });

        keys.sort((a, b) => weights[b] - weights[a]);
        extend(PARTS_AT_FIRST);
        return html(
            "div",
            { class: `parts ${title.toLowerCase().replace(" ", "-")}` },
            html("h3", {}, title),
            keys.length ? list : html("p", { class: "quiet" }, "None"),
            more,
        );
    }
}
