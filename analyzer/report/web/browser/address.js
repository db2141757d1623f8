// What the reader has chosen. It is kept in the address, so Back, a reload and a link restore it.

class Address {
    // `show` draws everything as the address says. It is first called by `follow`.
    constructor(show) {
        this.show = show;
        addEventListener("hashchange", () => this.follow());
    }

    follow() {
        this.values = new URLSearchParams(location.hash.slice(1));
        this.show();
    }

    get(name) {
        return this.values.get(name) ?? "";
    }

    // Whole numbers, below `limit`; none if the address was made for another report.
    numbers(name, limit) {
        const numbers = this.get(name).split(".").filter(Boolean).map(Number);

        return numbers.every((number) => Number.isInteger(number) && number >= 0 && number < limit)
            ? numbers
            : [];
    }

    // A step that Back undoes. An empty value is the default.
    go(changes) {
        this.change(changes, "pushState");
    }

    // A change too small to be a step, as a typed letter.
    amend(changes) {
        this.change(changes, "replaceState");
    }

    change(changes, method) {
        const before = String(this.values);

        for (const [name, value] of Object.entries(changes)) {
            const text = Array.isArray(value) ? value.join(".") : String(value);

            if (text) this.values.set(name, text);
            else this.values.delete(name);
        }
        if (String(this.values) === before) return;
        try {
            history[method](null, "", `#${this.values}`);
        } catch {
            // Browsers refuse it in a sandboxed frame, and when it comes too often.
        }
        this.show();
    }
}
