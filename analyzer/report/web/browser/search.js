// The flame graph's search: its field, the count of matches, and the way from one to the next.

class Search {
    // `graph` has `address`, zoomTo(path) and `view`.
    constructor(graph) {
        this.graph = graph;
        this.found = [];
        this.status = html("span", { class: "found quiet", role: "status" });
        this.field = searchField("Search the flame graph", "Search  ( / )", {
            input: () => graph.address.amend({ search: this.field.value }),
            keydown: (event) =>
                onKey(event, {
                    Enter: () => this.step(event.shiftKey ? -1 : 1),
                    Escape: () => graph.view.scroller.focus(),
                }),
        });
        this.steps = [
            button("‹", () => this.step(-1), { "aria-label": "Previous match" }),
            button("›", () => this.step(1), { "aria-label": "Next match" }),
        ];
        this.element = html("div", { class: "search" }, this.status, this.steps, this.field);
        addEventListener("keydown", (event) => {
            if (!event.target.matches("input")) onKey(event, { "/": () => this.field.select() });
        });
    }

    // Returns whether the matches may have changed.
    show(root, text) {
        if (this.field.value !== text) this.field.value = text;
        if (root === this.root && text.trim() === this.text) return false;

        const { weights } = root;
        const matches = text.trim() ? weights.report.matching(text) : null;
        Object.assign(this, { root, matches, text: text.trim(), current: -1 });
        this.found = matches ? root.findAll(matches) : [];
        this.holdsMatch = matches ? root.testFor(matches) : () => false;
        [this.weight] = weights.totalsBy(
            (node) => (matches?.[weights.report.nodeFunction[node]] ? 0 : -1),
            1,
        );
        this.describe();
        return true;
    }

    describe() {
        const { current, found } = this;
        const count =
            current >= 0
                ? `${formatCount(current + 1)} of ${formatCount(found.length)}`
                : `${formatCount(found.length)} ${found.length === 1 ? "match" : "matches"}`;

        for (const step of this.steps) step.disabled = !found.length;
        if (!found.length) this.status.textContent = this.matches ? "No match" : "";
        else
            this.status.textContent = `${formatShare(this.weight, this.root.total)} in matching stacks · ${count}`;
    }

    step(distance) {
        const { length } = this.found;

        if (!length) return;
        this.current = (Math.max(this.current, distance < 0 ? 0 : -1) + distance + length) % length;
        this.describe();
        this.graph.zoomTo(this.found[this.current]());
    }
}
