// Draws a flame graph, root at the top, and reads the pointer and the keys over it. Only the rows
// in view become elements, and only boxes wide enough for a label get an element of their own.

const ROW_HEIGHT = 20;
const NARROWEST_BOX = 1.5; // pixels; narrower siblings are drawn as one grey box
const NARROWEST_LABEL = 24;
const CHARACTER_WIDTH = 7;

// The end of a qualified name says most, so outer namespaces go until the name fits.
function shortened(name, columns) {
    let start = 0,
        nesting = 0;

    for (
        let index = 0;
        index < name.length && name.length - start > columns - (start > 0);
        index++
    ) {
        nesting += "<(".includes(name[index]) - ">)".includes(name[index]);
        if (!nesting && name.startsWith("::", index)) start = index + 2;
    }
    return start ? `…${name.slice(start)}` : name;
}

// Rows of boxes, each from left to right, with `zoomed` and the frames above it at full width.
// The box for narrow siblings has them as `rest`, and its frame is their parent.
function layOut(zoomed, width) {
    const scale = width / zoomed.total;
    const rows = [];

    for (let frame = zoomed; frame; frame = frame.parent) rows.push([{ frame, left: 0, width }]);
    rows.reverse();
    for (;;) {
        const row = [];

        for (const box of rows.at(-1).filter((above) => !above.rest)) {
            const rest = [];
            let left = box.left,
                restWidth = 0;

            for (const frame of box.frame.children) {
                const size = frame.total * scale;
                if (size >= NARROWEST_BOX) {
                    row.push({ frame, left, width: size });
                    left += size;
                } else {
                    rest.push(frame);
                    restWidth += size;
                }
            }
            if (rest.length) row.push({ frame: box.frame, left, width: restWidth, rest });
        }
        if (!row.length) return rows;
        rows.push(row);
    }
}

class FlameView {
    // `owner` has colourOf(frame), nameOf(frame), isDimmed(frame), describe(box) and zoom(frame).
    constructor(owner) {
        this.owner = owner;
        this.rows = [];
        this.sheet = html("div", { class: "sheet" });
        this.outline = html("div", { class: "outline", hidden: "" });
        this.tooltip = html("div", { class: "tooltip", role: "status", hidden: "" });
        this.scroller = html(
            "div",
            {
                class: "flames",
                tabindex: 0,
                role: "application",
                "aria-label": "Flame graph. Arrow keys move, Enter zooms in, Escape zooms out.",
                scroll: () => this.draw(),
                pointermove: (event) => this.point(this.boxAt(event), event),
                pointerleave: () => this.point(null),
                wheel: () => this.point(null),
                blur: () => this.point(null),
                click: (event) => this.open(this.boxAt(event)),
                keydown: (event) => this.press(event),
            },
            this.sheet,
            this.outline,
        );
        this.element = html("div", { class: "flame-view" }, this.scroller, this.tooltip);
        new ResizeObserver(() => this.resize()).observe(this.scroller);
    }

    resize() {
        if (!this.width) this.show(this.zoomed);
        else if (this.width !== this.scroller.clientWidth) this.arrange();
        else this.draw();
    }

    show(zoomed) {
        this.zoomed = zoomed;
        this.arrange();
        if (zoomed.parent) this.reveal(zoomed.depth, 3);
        else this.revealFirstFork();
        this.draw();
    }

    // Unless the row and a few below it are in view, scrolls to leave `above` rows over it.
    reveal(depth, above) {
        const top = depth * ROW_HEIGHT - this.scroller.scrollTop;

        if (top < 0 || top > this.scroller.clientHeight - 6 * ROW_HEIGHT)
            this.scroller.scrollTop = (depth - above) * ROW_HEIGHT;
    }

    // A runtime's start-up frames can fill the whole view, and they say nothing.
    revealFirstFork() {
        const fork = this.rows.findIndex((row) => row.every((box) => box.width < 0.9 * this.width));

        this.reveal(Math.max(0, fork), Math.floor(this.scroller.clientHeight / ROW_HEIGHT / 3));
    }

    arrange() {
        this.width = this.scroller.clientWidth;
        this.rows = this.zoomed.total > 0 ? layOut(this.zoomed, this.width) : [];
        this.cursor = this.rows[this.zoomed.depth]?.[0];
        this.sheet.style.height = `${this.rows.length * ROW_HEIGHT}px`;
        this.point(null);
        this.draw();
    }

    draw() {
        const first = Math.max(0, Math.floor(this.scroller.scrollTop / ROW_HEIGHT) - 5);
        const count = Math.ceil(this.scroller.clientHeight / ROW_HEIGHT) + 10;
        const labelled = [],
            paths = new Map();

        this.rows.slice(first, first + count).forEach((row, index) => {
            for (const box of row) {
                const style = box.rest ? "--fill: var(--rest)" : this.styleOf(box.frame);
                const width = box.width - Math.min(1, box.width / 4);

                if (box.width >= NARROWEST_LABEL)
                    labelled.push(this.label(box, first + index, style));
                else
                    paths.set(
                        style,
                        `${paths.get(style) ?? ""}M${box.left} ${index * ROW_HEIGHT}` +
                            `h${width}v${ROW_HEIGHT - 1}h${-width}z`,
                    );
            }
        });
        this.sheet.replaceChildren(
            svg(
                "svg",
                {
                    width: this.width,
                    height: clamp(this.rows.length - first, 0, count) * ROW_HEIGHT,
                    style: `top: ${first * ROW_HEIGHT}px`,
                },
                [...paths].map(([style, d]) => svg("path", { style, d })),
            ),
            ...labelled,
        );
        if (!this.rows.length) this.sheet.append(html("p", { class: "empty" }, "No samples here."));
    }

    styleOf(frame) {
        return `--tint: ${this.owner.colourOf(frame)}; opacity: ${this.owner.isDimmed(frame) ? "var(--dimmed)" : 1}`;
    }

    label(box, depth, style) {
        const kind = box.rest ? "rest" : depth < this.zoomed.depth ? "frame above" : "frame";
        const waited = box.rest ? 0 : (100 * box.frame.waiting) / box.frame.total;

        return html(
            "div",
            {
                class: kind,
                style:
                    `${style}; --waited: ${waited}%; left: ${box.left}px; ` +
                    `top: ${depth * ROW_HEIGHT}px; width: ${box.width - 1}px`,
            },
            box.rest
                ? `${formatCount(box.rest.length)} more`
                : shortened(this.owner.nameOf(box.frame), (box.width - 5) / CHARACTER_WIDTH),
        );
    }

    boxAt(event) {
        const sheet = this.sheet.getBoundingClientRect();
        const x = event.clientX - sheet.left;

        return this.rows[Math.floor((event.clientY - sheet.top) / ROW_HEIGHT)]?.find(
            (box) => x >= box.left && x < box.left + box.width,
        );
    }

    depthOf(box) {
        return box.frame.depth + (box.rest ? 1 : 0);
    }

    // Narrow siblings open at the widest of them.
    open(box) {
        if (box) this.owner.zoom(box.rest ? box.rest.toSorted(widestFirst)[0] : box.frame);
    }

    // Outlines a box and describes it beside the pointer, or else below the box.
    point(box, pointer) {
        const { outline, tooltip } = this;

        outline.hidden = tooltip.hidden = !box;
        if (!box) return;
        outline.style.cssText =
            `left: ${box.left}px; top: ${this.depthOf(box) * ROW_HEIGHT}px; ` +
            `width: ${Math.max(2, box.width - 1)}px`;
        if (!pointer) outline.scrollIntoView({ block: "nearest" });
        if (box !== this.described) tooltip.replaceChildren(...this.owner.describe(box));
        this.described = box;

        const { left, top, bottom } = outline.getBoundingClientRect();
        const x = clamp(
            pointer ? pointer.clientX + 12 : left,
            8,
            innerWidth - tooltip.offsetWidth - 24,
        );
        const fitsBelow = bottom + tooltip.offsetHeight + 16 < innerHeight;
        const y = fitsBelow ? bottom + 8 : Math.max(0, top - tooltip.offsetHeight - 8);
        tooltip.style.cssText = `left: ${x}px; top: ${y}px`;
    }

    press(event) {
        const { cursor, rows } = this;
        if (!cursor) return;

        const depth = this.depthOf(cursor),
            place = rows[depth].indexOf(cursor);
        const parentOf = (box) => (box.rest ? box.frame : box.frame.parent);
        const move = (box) => this.point((this.cursor = box ?? this.cursor));
        const enter = (box) => {
            this.open(box);
            this.point(this.cursor);
        };

        onKey(event, {
            ArrowLeft: () => move(rows[depth][place - 1]),
            ArrowRight: () => move(rows[depth][place + 1]),
            ArrowUp: () =>
                move(rows[depth - 1]?.find((box) => !box.rest && box.frame === parentOf(cursor))),
            ArrowDown: () =>
                move(
                    cursor.rest
                        ? null
                        : rows[depth + 1]?.find((box) => parentOf(box) === cursor.frame),
                ),
            Home: () => move(rows[0][0]),
            End: () => move(rows.at(-1)[0]),
            Enter: () => enter(cursor),
            Backspace: () => enter(rows[this.zoomed.depth - 1]?.[0]),
            Escape: () => this.open(rows[0][0]),
        });
    }
}
