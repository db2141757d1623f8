// The call tree and the sums over it. Nothing recurses: a stack may be thousands of frames deep.

const ROOT = 0; // the node above all stacks, and its function

// What script_data.c wrote. Nodes are in depth-first order: those from `node` up to end[node] are
// its subtree.
class Report {
    constructor(element) {
        Object.assign(this, JSON.parse(element.textContent));
        if (this.otherFunction)
            this.functions.push({
                name: this.otherFunction,
                label: this.otherFunction,
                module: "",
                colour: 0,
                marker: true,
            });
        this.link();
        this.everything = new Weights(this, this.nodeOwn, this.nodeWaiting);
    }

    link() {
        const count = this.nodeDepth.length,
            latestAtDepth = [];
        this.parent = new Int32Array(count);
        this.end = new Int32Array(count);
        this.nodeDepth.forEach((depth, node) => {
            this.parent[node] = depth ? latestAtDepth[depth - 1] : ROOT;
            this.end[node] = node + 1;
            latestAtDepth[depth] = node;
        });
        for (let node = count - 1; node > ROOT; node--)
            this.end[this.parent[node]] = Math.max(this.end[this.parent[node]], this.end[node]);
        this.rows = latestAtDepth.length;
    }

    // The page's nodes differ by line too. This is the report with one node for each stack of
    // functions or, if `onlyMine`, of the reader's own. `home` says where each node's weight went.
    merged(onlyMine) {
        const { nodeFunction, parent, functions } = this;
        const root = { fn: ROOT, depth: 0 };
        const homes = [root];
        const childOf = (above, fn) => {
            above.children ??= new Map();
            if (!above.children.has(fn)) above.children.set(fn, { fn, depth: above.depth + 1 });
            return above.children.get(fn);
        };

        for (let node = ROOT + 1; node < parent.length; node++) {
            const { mine, marker } = functions[nodeFunction[node]];
            const isKept = !onlyMine || mine || (marker && parent[node] === ROOT);

            homes.push(
                isKept ? childOf(homes[parent[node]], nodeFunction[node]) : homes[parent[node]],
            );
        }
        homes.forEach((home, node) => {
            if (node !== ROOT && home === root) homes[node] = childOf(root, functions.length - 1);
        });

        const tree = Object.assign(Object.create(this), { nodeDepth: [], nodeFunction: [] });
        for (const waiting = [root]; waiting.length; ) {
            const next = waiting.pop();

            next.node = tree.nodeDepth.push(next.depth) - 1;
            tree.nodeFunction.push(next.fn);
            for (const child of [...(next.children?.values() ?? [])].reverse()) waiting.push(child);
        }
        tree.link();
        return Object.assign(tree, { onlyMine, home: homes.map((home) => home.node) });
    }

    // For a merged report: the same weights on its nodes. They keep the others as `unmerged`.
    merge(unmerged) {
        const gather = (weights) => {
            const sums = new Float64Array(this.parent.length);

            weights.own.forEach((weight, node) => (sums[this.home[node]] += weight));
            return sums;
        };
        const waiting = unmerged.waiting && gather(unmerged.waiting);

        return Object.assign(new Weights(this, gather(unmerged), waiting), { unmerged });
    }

    formatWeight(weight) {
        const formats = { nanoseconds: formatDuration, bytes: formatSize, events: formatEvents };

        return (formats[this.unit] ?? formatCount)(weight);
    }

    // For each function, whether its name or label contains the text, in either letter case.
    matching(text) {
        const wanted = text.trim().toLowerCase();

        this.searched ??= this.functions.map((fn) => `${fn.label}\n${fn.name}`.toLowerCase());
        return this.searched.map((name, index) => index !== ROOT && name.includes(wanted));
    }

    // The functions from `node` up to the outermost frame.
    stackOf(node) {
        const stack = [];

        for (; node !== ROOT; node = this.parent[node]) stack.push(this.nodeFunction[node]);
        return stack;
    }
}

// A weight for each node: the whole recording's or a selection's. `waiting`, if waits were
// recorded, is the part that was off the CPU.
class Weights {
    constructor(report, own, waiting) {
        this.report = report;
        this.own = own;
        this.waiting = waiting && new Weights(report, waiting);
        this.total = Float64Array.from(own);
        for (let node = own.length - 1; node > ROOT; node--)
            this.total[report.parent[node]] += this.total[node];
        this.whole = this.total[ROOT];
    }

    // By key, the weight of the stacks that hold a node with that key, each stack counted once.
    // A negative key stands for none.
    totalsBy(keyOf, keyCount = this.report.functions.length) {
        const { end } = this.report;
        const totals = new Float64Array(keyCount);
        const countedUntil = new Int32Array(keyCount);

        for (let node = ROOT + 1; node < end.length; node++) {
            const key = keyOf(node);
            if (!this.total[node]) {
                node = end[node] - 1;
            } else if (key >= 0 && node >= countedUntil[key]) {
                totals[key] += this.total[node];
                countedUntil[key] = end[node];
            }
        }
        return totals;
    }

    ownByFunction() {
        const sums = new Float64Array(this.report.functions.length);

        this.own.forEach((weight, node) => (sums[this.report.nodeFunction[node]] += weight));
        return sums;
    }

    // The node of the largest weight among those whose function is `wanted`, or the root.
    heaviest(wanted) {
        let best = ROOT;

        for (let node = ROOT + 1, most = 0; node < this.total.length; node++)
            if (this.total[node] > most && wanted(this.report.nodeFunction[node]))
                [best, most] = [node, this.total[node]];
        return best;
    }
}
