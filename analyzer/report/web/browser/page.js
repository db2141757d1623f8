// The HTML report: its parts, and what each tells the others.

const report = new Report(document.getElementById("report"));
const flameGraph = new FlameGraph(report, (fn) => table.choose(fn));
const table = new FunctionTable(report, (fn) => flameGraph.zoomToHeaviest((other) => other === fn));
const timeline =
    report.timeline &&
    new Timeline(report, (weights) => {
        flameGraph.show(weights);
        table.show(weights);
    });

document.body.append(
    html(
        "main",
        { class: "report" },
        headlineView(report.headline),
        timeline?.element,
        flameGraph.element,
        table.element,
    ),
);
