// Builds elements and words quantities. Names only ever enter the page as text nodes or attributes.
"use strict";

function elementIn(namespace, tag, attributes, children) {
    const node = document.createElementNS(namespace, tag);

    for (const [name, value] of Object.entries(attributes)) {
        if (typeof value === "function") node.addEventListener(name, value);
        else node.setAttribute(name, value);
    }
    node.append(...children.flat().filter((child) => child || child === 0));
    return node;
}

// An attribute whose value is a function is an event listener. False children are left out.
function html(tag, attributes = {}, ...children) {
    return elementIn("http://www.w3.org/1999/xhtml", tag, attributes, children);
}

function svg(tag, attributes = {}, ...children) {
    return elementIn("http://www.w3.org/2000/svg", tag, attributes, children);
}

function button(text, click, attributes = {}) {
    return html("button", { type: "button", click, ...attributes }, text);
}

// A button for each text. `choose` gets the value of its text, and `show` presses a value's button.
function choice(label, values, choose) {
    const buttons = Object.entries(values).map(([text, value]) =>
        button(text, () => choose(value), { value }),
    );

    return {
        element: html("div", { class: "choice", role: "group", "aria-label": label }, buttons),
        show(value) {
            for (const each of buttons) each.setAttribute("aria-pressed", each.value === value);
        },
    };
}

// The address says what it holds, so the browser must not put back what was typed.
function searchField(label, placeholder, listeners) {
    return html("input", {
        type: "search",
        placeholder,
        "aria-label": label,
        autocomplete: "off",
        spellcheck: "false",
        ...listeners,
    });
}

// The end of a qualified name says most, so that is cut at its start.
function nameView(name) {
    return html(
        "span",
        { class: /::|[./]/.test(name) ? "name qualified" : "name" },
        html("bdi", { dir: "ltr" }, name),
    );
}

function swatch(colour) {
    return html("span", { class: "swatch", style: `--tint: ${colour}` });
}

// Runs the action for the event's key, if there is one. Shortcuts of the browser pass through.
function onKey(event, actions) {
    if (!Object.hasOwn(actions, event.key) || event.ctrlKey || event.metaKey || event.altKey)
        return;
    event.preventDefault();
    actions[event.key]();
}

function clamp(value, least, most) {
    return Math.max(least, Math.min(most, value));
}

const countFormat = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

function formatCount(count) {
    return countFormat.format(count);
}

function formatPlural(count, noun) {
    return `${formatCount(count)} ${noun}${Math.round(count) === 1 ? "" : "s"}`;
}

function formatDuration(nanoseconds) {
    const units = [
        ["s", 1e9],
        ["ms", 1e6],
        ["µs", 1e3],
    ];
    const [name, size] = units.find((unit) => nanoseconds >= unit[1]) ?? ["ns", 1];
    const value = nanoseconds / size;

    return nanoseconds ? `${value.toFixed(value >= 100 ? 0 : value >= 10 ? 1 : 2)} ${name}` : "0";
}

function formatSize(bytes) {
    const names = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    const power = Math.max(0, Math.floor(Math.log2(bytes) / 10));

    if (!bytes) return "0";
    return `${power ? (bytes / 1024 ** power).toFixed(1) : formatEvents(bytes)} ${names[power]}`;
}

// A figure for each call may be far below one.
function formatEvents(count) {
    return count < 100 && !Number.isInteger(count) ? count.toPrecision(3) : formatCount(count);
}

function formatShare(part, whole) {
    const percent = whole ? (100 * part) / whole : 0;

    return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

function factsView(facts) {
    return html(
        "dl",
        { class: "facts" },
        facts.map(([label, ...value]) =>
            html("div", {}, html("dt", {}, label), html("dd", {}, value)),
        ),
    );
}

function withoutFolders(command) {
    return command.replace(/(^| )\/\S*\/(?=\S)/g, "$1");
}

// What was recorded, and what the reader must know before trusting it.
function headlineView({ title, context, facts, cautions }) {
    return html(
        "header",
        { class: "headline" },
        html(
            "div",
            { class: "heading" },
            html("h1", { title }, withoutFolders(title)),
            context.map((text) => html("p", { class: "quiet" }, text)),
        ),
        factsView(facts),
        cautions.length > 0 &&
            html(
                "ul",
                { class: "cautions" },
                cautions.map((text) => html("li", {}, text)),
            ),
    );
}
