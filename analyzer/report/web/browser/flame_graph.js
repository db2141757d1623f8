// The flame graph with its controls, for both the page and the SVG file.

const UNCHANGED = 0; // COLOUR_NEUTRAL

class FlameGraph {
    // `alsoChosen` gives what else changes in the address with a zoom to a function.
    constructor(report, address, alsoChosen = () => ({})) {
        Object.assign(this, { report, address, alsoChosen });
        this.view = new FlameView(this);
        this.search = new Search(this);
        this.direction = choice("Direction", { "Top down": "", Inverted: "1" }, (inverted) =>
            address.go({ inverted, zoom: "" }),
        );
        this.reset = button("Reset zoom", () => {
            this.view.scroller.focus({ preventScroll: true });
            this.zoomTo([]);
        });
        this.legend = html("div", { class: "legend quiet" });
        this.element = html(
            "section",
            { class: "card flame-graph" },
            html(
                "div",
                { class: "toolbar" },
                html("h2", {}, "Flame graph"),
                !report.nodeBase && this.direction.element,
                this.reset,
                html("span", { class: "gap" }),
                this.search.element,
            ),
            this.view.element,
            this.legend,
        );
    }

    showLegend({ legend, palette, functions, nodeFunction, nodeWaiting, onlyMine }) {
        const inUse = new Set(
            onlyMine ? nodeFunction.map((fn) => palette[functions[fn].colour]) : palette,
        );
        const entries = legend
            .filter(([, colour]) => inUse.has(colour))
            .map(([text, colour]) => html("span", { title: text }, swatch(colour), text));

        if (nodeWaiting)
            entries.push(html("span", { class: "waited" }, swatch("#8a929c"), "hatched: waiting"));
        this.legend.replaceChildren(...entries);
    }

    // The zoom goes as far as these weights have its stack.
    show(weights) {
        const { address, report } = this;
        const inverted = !report.nodeBase && address.get("inverted") === "1";

        if (weights.report !== this.weights?.report) this.showLegend(weights.report);
        if (weights !== this.weights || inverted !== this.inverted)
            this.root = inverted ? InvertedFrame.root(weights) : new CallFrame(weights);
        Object.assign(this, { weights, inverted });
        this.direction.show(inverted ? "1" : "");
        this.element.style.setProperty("--deepest", `${weights.report.rows * ROW_HEIGHT}px`);

        const zoomed = this.root.descend(address.numbers("zoom", report.functions.length));
        const hasSearched = this.search.show(this.root, address.get("search"));
        this.reset.disabled = zoomed === this.root;
        if (zoomed !== this.view.zoomed) this.view.show(zoomed);
        else if (hasSearched) this.view.draw();
    }

    zoomTo(path) {
        this.address.go({ zoom: path, ...(path.length ? this.alsoChosen(path.at(-1)) : {}) });
    }

    zoomToFunction(fn) {
        this.zoomTo(this.root.pathTo((other) => other === fn));
        this.view.scroller.focus();
    }

    nameOf(frame) {
        return this.report.functions[frame.fn].name;
    }

    colourOf(frame) {
        const { palette, nodeColour, functions } = this.report;

        return palette[nodeColour ? nodeColour[frame.node] : functions[frame.fn].colour];
    }

    // Undefined while nothing is searched for.
    isMatch(frame) {
        return this.search.matches?.[frame.fn];
    }

    holdsMatch(frame) {
        return this.search.holdsMatch(frame);
    }

    describe({ frame, rest }) {
        if (rest)
            return [
                `${formatPlural(rest.length, "frame")} too narrow to draw. Zoom in, or search.`,
            ];

        const fn = this.report.functions[frame.fn];
        const figures = this.report.nodeBase ? this.changeOf(frame.node) : this.figuresOf(frame);
        return [
            html("div", { class: "name" }, fn.label),
            html("div", { class: "quiet" }, fn.source),
            html(
                "table",
                {},
                figures.map(([label, ...cells]) =>
                    html(
                        "tr",
                        {},
                        html("th", {}, label),
                        cells.map((cell) => html("td", {}, cell)),
                    ),
                ),
            ),
        ];
    }

    figuresOf(frame) {
        const figure = (label, weight) => [
            label,
            formatShare(weight, this.weights.whole),
            this.report.formatWeight(weight),
        ];
        const own = this.weights.report.onlyMine ? "Charged" : "Own";
        const figures = this.inverted
            ? [figure(frame.depth > 1 ? "By way of this caller" : own, frame.total)]
            : [figure("Total", frame.total), figure(own, this.weights.own[frame.node])];

        return frame.waiting
            ? figures.toSpliced(1, 0, figure("of which waiting", frame.waiting))
            : figures;
    }

    changeOf(node) {
        const { report } = this;
        const now = this.weights.total[node],
            base = report.nodeBase[node];
        const sign = now < base ? "−" : "+",
            change = Math.abs(now - base);
        const verdict = !change
            ? ""
            : report.nodeColour[node] === UNCHANGED
              ? "within sampling error"
              : base
                ? sign + formatShare(change, base)
                : "new";

        return [
            ["This run", report.formatWeight(now)],
            ["Base", report.formatWeight(base)],
            ["Change", sign + report.formatWeight(change), verdict],
        ];
    }
}
