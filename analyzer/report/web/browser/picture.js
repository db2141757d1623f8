// Where scripts run, the SVG file's fixed picture gives way to the flame graph that can be explored.

const picture = document.documentElement;
const report = new Report(document.getElementById("report"));
const address = new Address(() => flameGraph.show(report.everything));
const flameGraph = new FlameGraph(report, address);

// The style waits in an inert element, as image viewers choke on modern CSS.
document
    .getElementById("still")
    .replaceWith(
        html("meta", { name: "viewport", content: "width=device-width, initial-scale=1" }),
        svg("style", {}, document.getElementById("style").textContent),
        svg(
            "foreignObject",
            { width: "100%", height: "100%" },
            html(
                "div",
                { class: "report alone" },
                headlineView(report.headline),
                flameGraph.element,
            ),
        ),
    );
picture.querySelector("title").remove(); // or it would be the tooltip of everything
picture.removeAttribute("viewBox");
picture.setAttribute("width", "100%");
picture.setAttribute("height", "100%");
address.follow();
