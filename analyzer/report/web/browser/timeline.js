// Weight by thread, on which a range, a thread and a kind of time are selected. Time is cut into
// equal buckets, and a cell is the weight of one stack of one thread in one bucket.

const LANES_AT_FIRST = 5;

class Timeline {
    constructor(report, address) {
        this.report = report;
        this.address = address;
        this.buckets = report.timeline.buckets;
        this.threads = [...report.threads.keys()]
            .slice(1)
            .sort((a, b) => report.threads[b].weight - report.threads[a].weight);
        this.range = [0, this.buckets];
        this.thread = null;
        this.kinds = choice(
            "Kind of time",
            { "All time": "", CPU: "running", Waiting: "waiting" },
            (kind) => address.go({ kind }),
        );
        this.status = html("span", { class: "quiet", role: "status" });
        this.clear = button("Clear selection", () => {
            this.handles[0].focus({ preventScroll: true });
            this.selectAll();
        });
        this.lanes = html("div", { class: "lanes" });
        this.more = button(
            "",
            () => {
                this.addLanes(50);
                this.show();
            },
            { class: "more" },
        );
        this.handles = ["Start of the range", "End of the range"].map((label, side) =>
            html("div", {
                class: "handle",
                tabindex: 0,
                role: "slider",
                "aria-label": label,
                "aria-valuemin": 0,
                "aria-valuemax": this.buckets,
                keydown: (event) => this.press(event, side),
            }),
        );
        this.window = html("div", { class: "window" }, this.handles);
        this.track = html(
            "div",
            { class: "track", pointerdown: (event) => this.drag(event) },
            this.window,
        );
        this.element = html(
            "section",
            { class: "card timeline" },
            html(
                "div",
                { class: "toolbar" },
                html("h2", {}, "Timeline"),
                report.nodeWaiting && this.kinds.element,
                this.clear,
                html("span", { class: "gap" }),
                this.status,
            ),
            html("div", { class: "chart" }, this.axis(), this.lanes, this.track),
            this.more,
        );
        this.addLanes(LANES_AT_FIRST);
    }

    get chosenRange() {
        return this.range[1] - this.range[0] === this.buckets ? "" : this.range;
    }

    get selectsAll() {
        return !this.chosenRange && this.thread === null;
    }

    // With as many decimals as tell times apart that differ by `precision`.
    formatTime(time, precision = this.report.timeline.width) {
        return `${(Math.max(0, time) / 1e9).toFixed(Math.max(0, Math.ceil(9 - Math.log10(precision) - 1e-9)))} s`;
    }

    timeOf(bucket) {
        return this.report.timeline.start + bucket * this.report.timeline.width;
    }

    axis() {
        const start = this.timeOf(0),
            span = this.timeOf(this.buckets) - start;
        const decade = 10 ** Math.floor(Math.log10(span / 10));
        const apart = [1, 2, 5, 10].map((step) => step * decade).find((step) => span / step <= 10);
        const ticks = [];

        for (let time = Math.ceil(start / apart) * apart; time < start + span * 0.96; time += apart)
            ticks.push(
                html(
                    "span",
                    { style: `left: ${(100 * (time - start)) / span}%` },
                    this.formatTime(time, apart),
                ),
            );
        return html("div", { class: "axis quiet" }, ticks);
    }

    addLanes(wanted) {
        const { cellThread, cellBucket, cellAmount, cellWaiting } = this.report;
        const first = this.lanes.children.length;
        const loads = new Map(
            this.threads.slice(first, first + wanted).map((thread) => [
                thread,
                {
                    all: new Float64Array(this.buckets),
                    running: new Float64Array(this.buckets),
                },
            ]),
        );

        cellThread.forEach((thread, cell) => {
            const load = loads.get(thread);
            if (!load) return;
            load.all[cellBucket[cell]] += cellAmount[cell];
            load.running[cellBucket[cell]] += cellAmount[cell] - (cellWaiting?.[cell] ?? 0);
        });
        loads.forEach((load, thread) => this.lanes.append(this.lane(thread, load)));

        const left = this.threads.length - this.lanes.children.length;
        this.more.hidden = !left;
        this.more.textContent = `Show more (${formatPlural(left, "thread")} left)`;
    }

    // A full lane is a thread that ran, or waited, all of the time; of another metric, the most.
    lane(thread, load) {
        const { name, tid, process, pid, host } = this.report.threads[thread];
        const column = (amount) =>
            `V${Math.max(0, 1 - amount / this.report.timeline.full).toFixed(2)}h1`;
        const area = (kind, amounts) =>
            svg("path", { class: kind, d: `M0 1${Array.from(amounts, column).join("")}V1z` });
        const toggle = () => this.address.go({ thread: this.thread === thread ? "" : thread });

        return html(
            "div",
            { class: "lane" },
            button([html("span", {}, name), html("span", { class: "quiet" }, tid)], toggle, {
                title: `Show only thread ${tid} (${name}) of process ${pid} (${process}) on ${host}`,
                "aria-pressed": false,
            }),
            svg(
                "svg",
                { viewBox: `0 0 ${this.buckets} 1`, preserveAspectRatio: "none" },
                area("waiting", load.all),
                area("running", load.running),
            ),
        );
    }

    // Dragging a handle moves that end; dragging elsewhere starts a range; a click selects all time.
    drag(down) {
        const { track } = this,
            { left, width } = track.getBoundingClientRect();
        const bucketAt = (event) =>
            clamp(Math.round(((event.clientX - left) / width) * this.buckets), 0, this.buckets);
        const side = this.handles.indexOf(down.target);
        const anchor = side < 0 ? bucketAt(down) : this.range[1 - side];
        const follow = (event) => {
            const ends = [anchor, bucketAt(event)].sort((a, b) => a - b);
            this.range = ends[0] < ends[1] ? ends : [0, this.buckets];
            this.draw();
        };

        if (down.button !== 0) return;
        track.setPointerCapture(down.pointerId);
        track.onpointermove = follow;
        track.onpointerup = track.onpointercancel = () => {
            track.onpointermove = track.onpointerup = track.onpointercancel = null;
            this.address.go({ range: this.chosenRange });
            this.show();
        };
        if (side < 0) follow(down);
    }

    press(event, side) {
        const [least, most] = side ? [this.range[0] + 1, this.buckets] : [0, this.range[1] - 1];
        const stride = event.shiftKey ? 10 : 1;
        const move = (distance) => () => {
            this.range[side] = clamp(this.range[side] + distance, least, most);
            this.address.amend({ range: this.chosenRange });
        };

        onKey(event, {
            ArrowLeft: move(-stride),
            ArrowRight: move(stride),
            Home: move(-this.buckets),
            End: move(this.buckets),
            Escape: () => this.selectAll(),
        });
    }

    selectAll() {
        this.address.go({ range: "", thread: "" });
    }

    draw() {
        const [from, to] = this.range;

        this.window.style.cssText = `left: ${(100 * from) / this.buckets}%; width: ${(100 * (to - from)) / this.buckets}%`;
        this.handles.forEach((handle, side) => {
            handle.setAttribute("aria-valuenow", this.range[side]);
            handle.setAttribute("aria-valuetext", this.formatTime(this.timeOf(this.range[side])));
        });
        [...this.lanes.children].forEach((lane, index) => {
            const thread = this.threads[index];
            lane.firstChild.setAttribute("aria-pressed", thread === this.thread);
            lane.classList.toggle("left-out", this.thread !== null && thread !== this.thread);
        });
        this.clear.disabled = this.selectsAll;
        this.status.textContent = this.selectsAll
            ? "Drag to select a range, or click a thread"
            : this.range.map((bucket) => this.formatTime(this.timeOf(bucket))).join(" to ");
    }

    selectedWeights() {
        const {
            report,
            kind,
            range: [from, to],
        } = this;
        const { cellNode, cellThread, cellBucket, cellAmount, cellWaiting } = report;
        const own = new Float64Array(report.parent.length),
            waiting = cellWaiting && own.slice();

        cellNode.forEach((node, cell) => {
            if (cellBucket[cell] < from || cellBucket[cell] >= to) return;
            if (this.thread !== null && this.thread !== cellThread[cell]) return;

            const waited = cellWaiting?.[cell] ?? 0;
            if (kind !== "waiting") own[node] += cellAmount[cell] - waited;
            if (kind !== "running" && waited) {
                own[node] += waited;
                waiting[node] += waited;
            }
        });
        return new Weights(report, own, waiting);
    }

    // Returns the weights that the address selects: the same object while that stays the same.
    show() {
        const { address, report } = this;
        const range = address.numbers("range", this.buckets + 1);
        const kind = address.get("kind");

        this.range = range[0] < range[1] ? range.slice(0, 2) : [0, this.buckets];
        this.thread = address.numbers("thread", report.threads.length)[0] ?? null;
        this.kind = report.nodeWaiting && ["running", "waiting"].includes(kind) ? kind : "";
        this.element.dataset.kind = this.kind;
        this.kinds.show(this.kind);

        const selection = String([this.range, this.thread, this.kind]);
        if (selection !== this.selection)
            this.weights =
                this.selectsAll && !this.kind ? report.everything : this.selectedWeights();
        this.selection = selection;
        this.draw();
        if (!this.selectsAll)
            this.status.append(` · ${report.formatWeight(this.weights.whole)} selected`);
        return this.weights;
    }
}
