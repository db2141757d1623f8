// The flame graph with its controls, for both the page and the SVG file.

const UNCHANGED = 0; // COLOUR_NEUTRAL

class FlameGraph {
    // `onZoom` hears of the function that the reader zoomed to.
    constructor(report, onZoom = () => {}) {
        this.report = report;
        this.onZoom = onZoom;
        this.inverted = false;
        this.matches = null;
        this.view = new FlameView(this);
        this.found = html("span", { class: "found quiet", role: "status" });
        this.reset = button("Reset zoom", () => this.zoom(this.root));
        this.search = html("input", {
            type: "search",
            placeholder: "Search  ( / )",
            "aria-label": "Search the flame graph",
            spellcheck: "false",
            input: () => this.find(),
            keydown: (event) => onKey(event, { Enter: () => this.zoomToMatch() }),
        });
        this.element = html(
            "section",
            { class: "card flame-graph", style: `--deepest: ${report.rows * ROW_HEIGHT}px` },
            html(
                "div",
                { class: "toolbar" },
                html("h2", {}, "Flame graph"),
                !report.nodeBase && this.directionChoice(),
                this.reset,
                html("span", { class: "gap" }),
                this.found,
                this.search,
            ),
            this.view.element,
            html(
                "div",
                { class: "legend quiet" },
                report.legend.map(([text, colour]) =>
                    html("span", { title: text }, swatch(colour), text),
                ),
                report.nodeWaiting &&
                    html("span", { class: "waited" }, swatch("#8a929c"), "hatched: waiting"),
            ),
        );
        addEventListener("keydown", (event) => {
            if (!event.target.matches("input")) onKey(event, { "/": () => this.search.select() });
        });
        this.show(report.everything);
    }

    directionChoice() {
        return choice("Direction", { "Top down": false, Inverted: true }, (inverted) => {
            this.inverted = inverted;
            this.show(this.weights, []);
        });
    }

    // Keeps the zoom, as far as the new weights have that stack.
    show(weights, path = this.view.zoomed?.path ?? []) {
        this.weights = weights;
        this.root = this.inverted ? InvertedFrame.root(weights) : new CallFrame(weights);
        this.display(this.root.descend(path));
        this.find();
    }

    display(frame) {
        this.reset.disabled = frame === this.root;
        this.view.show(frame);
    }

    zoom(frame) {
        this.display(frame);
        if (frame !== this.root) this.onZoom(frame.fn);
    }

    zoomToHeaviest(wanted) {
        this.zoom(this.root.descend(this.root.pathTo(wanted)));
        this.view.scroller.focus();
    }

    zoomToMatch() {
        if (this.matches?.includes(true)) this.zoomToHeaviest((fn) => this.matches[fn]);
    }

    find() {
        const { report, weights } = this;
        const matches = this.search.value ? report.matching(this.search.value) : null;

        this.matches = matches;
        this.found.textContent = "";
        if (matches) {
            const [weight] = weights.totalsBy((node) =>
                matches[report.nodeFunction[node]] ? 0 : -1,
            );
            this.found.textContent = weight
                ? `${formatShare(weight, weights.whole)} in matching stacks · Enter zooms to the widest`
                : "No match";
        }
        this.view.draw();
    }

    nameOf(frame) {
        return this.report.functions[frame.fn].name;
    }

    colourOf(frame) {
        const { palette, nodeColour, functions } = this.report;

        return palette[nodeColour ? nodeColour[frame.node] : functions[frame.fn].colour];
    }

    isDimmed(frame) {
        return this.matches && !this.matches[frame.fn];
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
        const figures = this.inverted
            ? [figure(frame.depth > 1 ? "By way of this caller" : "Own", frame.total)]
            : [figure("Total", frame.total), figure("Own", this.weights.own[frame.node])];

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
