// The switch between a trace's metrics, and its memory over time.

const CURVE_WIDTH = 1000;
const CURVE_HEIGHT = 100;

function metricInAddress() {
    return new URLSearchParams(location.hash.slice(1)).get("metric") ?? "";
}

// Each metric has data of its own, so another one takes a fresh page.
class Metrics {
    constructor() {
        const all = [...document.querySelectorAll("script[data-metric]")];
        const asked = metricInAddress();
        const values = all.map((each, index) => [
            each.dataset.metric,
            index ? each.dataset.metric : "",
        ]);
        const buttons = choice("Metric", Object.fromEntries(values), (metric) => {
            location.hash = metric && new URLSearchParams({ metric });
        });

        this.data = all.find((each) => each.dataset.metric === asked) ?? all[0];
        this.element = all.length > 1 && html("div", { class: "toolbar metrics" }, buttons.element);
        buttons.show(this.data === all[0] ? "" : asked);
        addEventListener("hashchange", (event) => {
            if (metricInAddress() === asked) return;
            event.stopImmediatePropagation();
            location.reload();
        });
    }
}

function curveView(name, points, duration, most) {
    const x = (time) => Math.min(CURVE_WIDTH, (CURVE_WIDTH * time) / duration).toFixed(1);
    const y = (bytes) => (CURVE_HEIGHT * (1 - bytes / most)).toFixed(1);
    const steps = points.map(([time, bytes]) => `H${x(time)}V${y(bytes)}`).join("");

    return svg("path", {
        class: name,
        d: `M0,${CURVE_HEIGHT}${steps}H${CURVE_WIDTH}V${CURVE_HEIGHT}Z`,
    });
}

function memoryView(element) {
    if (!element) return false;

    const { duration, ...curves } = JSON.parse(element.textContent);
    const names = ["resident", "live"];
    const peak = (name) => Math.max(0, ...curves[name].map(([, bytes]) => bytes));
    const last = (name) => curves[name].at(-1)?.[1] ?? 0;
    const most = Math.max(1, ...names.map(peak));
    const legend = (name) =>
        html(
            "span",
            { class: `legend ${name}` },
            `${name}: ${formatSize(last(name))} at the end, ${formatSize(peak(name))} at most`,
        );

    return html(
        "section",
        { class: "card memory" },
        html("div", { class: "toolbar" }, html("h2", {}, "Memory"), names.map(legend)),
        svg(
            "svg",
            {
                viewBox: `0 0 ${CURVE_WIDTH} ${CURVE_HEIGHT}`,
                preserveAspectRatio: "none",
                role: "img",
                "aria-label": `Live and resident bytes over ${formatDuration(duration)}`,
            },
            names.map((name) => curveView(name, curves[name], duration || 1, most)),
        ),
    );
}
