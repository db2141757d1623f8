// The HTML report. Its parts change the address, and are then shown as that says.

const metrics = new Metrics();
const report = new Report(metrics.data);
const address = new Address(showPage);
const flameGraph = new FlameGraph(report, address, (fn) => ({ function: fn }));
const table = new FunctionTable(report, address, (fn) => flameGraph.zoomToFunction(fn));
const timeline = report.timeline && new Timeline(report, address);
const trees = new Map();
const offersMine = Boolean(report.otherFunction);
const code = choice("Whose code", { "Your code": "", "All code": "all" }, (value) =>
    address.go({ code: value, zoom: "" }),
);
const explanation = html("span", { class: "quiet" });
let shown;

function showPage() {
    const onlyMine = offersMine && address.get("code") !== "all";
    const selected = timeline ? timeline.show() : report.everything;

    if (!trees.has(onlyMine)) trees.set(onlyMine, report.merged(onlyMine));
    if (shown?.unmerged !== selected || shown.report.onlyMine !== onlyMine)
        shown = trees.get(onlyMine).merge(selected);
    code.show(onlyMine ? "" : "all");
    explanation.textContent = onlyMine
        ? "Each function is charged with the libraries, runtime and kernel below it."
        : "";
    flameGraph.show(shown);
    table.show(shown);
}

document.body.append(
    html(
        "main",
        { class: "report" },
        headlineView(report.headline),
        metrics.element,
        memoryView(document.getElementById("memory")),
        waitsView(report.waits),
        timeline?.element,
        stallsView(report.stalls, address),
        offersMine && html("div", { class: "toolbar whose" }, code.element, explanation),
        flameGraph.element,
        table.element,
    ),
);
address.follow();
