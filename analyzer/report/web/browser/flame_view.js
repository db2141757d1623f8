// Draws a flame graph, root at the top, and reads the pointer and the keys over it. Only the rows
// in view become elements, and only boxes wide enough for a label get an element of their own.

const ROW_HEIGHT = 20;
const NARROWEST_BOX = 1.5; // pixels; narrower siblings are drawn as one grey box
const NARROWEST_MATCH = 4;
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
        else if (!nesting && /^[./][a-z]/i.test(name.slice(index, index + 2))) start = index + 1;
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
    // `owner` has colourOf, nameOf, isMatch and holdsMatch for a frame, describe(box) and
    // zoomTo(path).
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
                pointerleave: (event) => event.pointerType === "mouse" && this.point(null),
                pointercancel: () => this.point(null),
                wheel: () => this.point(null),
                blur: () => this.point(null),
                click: (event) => this.click(event),
                keydown: (event) => this.press(event),
            },
            this.sheet,
            this.outline,
        );
        this.element = html("div", { class: "flame-view" }, this.scroller, this.tooltip);
        new ResizeObserver(() => this.resize()).observe(this.scroller);
    }

    resize() {
        if (!this.zoomed) return;
        if (!this.width) this.show(this.zoomed);
        else if (this.width !== this.scroller.clientWidth) this.arrange();
        else this.draw();
    }

    show(zoomed) {
        this.zoomed = zoomed;
        this.sheet.style.minHeight = this.staysPut
            ? `${this.scroller.scrollTop + this.scroller.clientHeight}px`
            : "";
        this.arrange();
        if (this.staysPut) return;
        if (zoomed.parent) this.reveal(zoomed.depth, 3);
        else this.revealFirstFork();
        this.draw();
    }

    // Nothing scrolls, so the frame stays under the pointer. A finger cannot hover, so this is also
    // how it gets the figures.
    click(event) {
        this.staysPut = true;
        this.open(this.boxAt(event));
        this.staysPut = false;
        this.point(this.boxAt(event), event);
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
            marks = [],
            paths = new Map();

        this.rows.slice(first, first + count).forEach((row, index) => {
            for (const box of row) {
                const style = this.styleOf(box, first + index);
                const width = box.width - Math.min(1, box.width / 4);

                if (this.hidesMatch(box))
                    marks.push(
                        `M${Math.min(box.left, this.width - NARROWEST_MATCH)} ${index * ROW_HEIGHT}` +
                            `h${NARROWEST_MATCH}v${ROW_HEIGHT - 1}h${-NARROWEST_MATCH}z`,
                    );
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

        const layer = (shapes) =>
            svg(
                "svg",
                {
                    width: this.width,
                    height: clamp(this.rows.length - first, 0, count) * ROW_HEIGHT,
                    style: `top: ${first * ROW_HEIGHT}px`,
                },
                shapes,
            );
        this.sheet.replaceChildren(
            layer([...paths].map(([style, d]) => svg("path", { style, d }))),
            ...labelled,
        );
        if (marks.length)
            this.sheet.append(layer(svg("path", { class: "mark", d: marks.join("") })));
        if (!this.rows.length) this.sheet.append(html("p", { class: "empty" }, "No samples here."));
    }

    // Whether a match there is too narrow to be noticed, or to be drawn at all.
    hidesMatch({ frame, rest, width }) {
        if (rest) return rest.some((narrow) => this.owner.holdsMatch(narrow));
        return width < NARROWEST_LABEL && this.owner.isMatch(frame);
    }

    // The frames above the zoomed one are pale already.
    styleOf({ frame, rest }, depth) {
        const isDimmed = depth >= this.zoomed.depth && this.owner.isMatch(frame) === false;

        if (rest) return "--fill: var(--rest)";
        return `--tint: ${this.owner.colourOf(frame)}; opacity: ${isDimmed ? "var(--dimmed)" : 1}`;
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

    // Narrow siblings open at the widest that holds a match, or else at the widest.
    pickFrom(rest) {
        const sorted = rest.toSorted(widestFirst);

        return sorted.find((frame) => this.owner.holdsMatch(frame)) ?? sorted[0];
    }

    open(box) {
        if (box) this.owner.zoomTo((box.rest ? this.pickFrom(box.rest) : box.frame).path);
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
