// The call tree and the sums over it. Nothing recurses: a stack may be thousands of frames deep.

const ROOT = 0; // the node above all stacks, and its function

// What script_data.c wrote. Nodes are in depth-first order: those from `node` up to end[node] are
// its subtree.
class Report {
    constructor(element) {
        Object.assign(this, JSON.parse(element.textContent));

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
        this.everything = new Weights(this, this.nodeOwn, this.nodeWaiting);
    }

    formatWeight(weight) {
        const formats = { nanoseconds: formatDuration, bytes: formatSize, events: formatEvents };

        return (formats[this.unit] ?? formatCount)(weight);
    }

    // For each function, whether its name or label contains the text, in either letter case.
    matching(text) {
        const wanted = text.toLowerCase();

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
    // Keys are numbers of functions; a negative one stands for none.
    totalsBy(keyOf) {
        const { end, functions } = this.report;
        const totals = new Float64Array(functions.length);
        const countedUntil = new Int32Array(functions.length);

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

const widestFirst = (a, b) => b.total - a.total;

// A box of the flame graph. Children are made when first asked for.
class Frame {
    constructor(weights, parent, fn) {
        this.weights = weights;
        this.parent = parent;
        this.depth = parent ? parent.depth + 1 : 0;
        this.fn = fn;
        this.total = this.waiting = 0;
    }

    get children() {
        return (this.made ??= this.makeChildren());
    }

    get path() {
        const path = [];

        for (let frame = this; frame.parent; frame = frame.parent) path.push(frame.fn);
        return path.reverse();
    }

    // The frame as far along a path of functions as there is one.
    descend(path) {
        let frame = this;

        for (const fn of path) {
            const child = frame.children.find((candidate) => candidate.fn === fn);
            if (!child) break;
            frame = child;
        }
        return frame;
    }
}

// Its children are its callees.
class CallFrame extends Frame {
    constructor(weights, parent = null, node = ROOT) {
        super(weights, parent, weights.report.nodeFunction[node]);
        this.node = node;
        this.total = weights.total[node];
        this.waiting = weights.waiting?.total[node] ?? 0;
    }

    makeChildren() {
        const { end } = this.weights.report;
        const children = [];

        for (let node = this.node + 1; node < end[this.node]; node = end[node])
            if (this.weights.total[node] > 0)
                children.push(new CallFrame(this.weights, this, node));
        return this.weights.report.widestFirst ? children.sort(widestFirst) : children;
    }

    pathTo(wanted) {
        return this.weights.report.stackOf(this.weights.heaviest(wanted)).reverse();
    }
}

// Its children are its callers. It holds stacks that are being read from their innermost frame:
// for each, the node that it has come to and the node that it began at.
class InvertedFrame extends Frame {
    static root(weights) {
        const root = new InvertedFrame(weights, null, ROOT);

        weights.own.forEach((weight, node) => weight > 0 && root.add(node, node));
        return root;
    }

    constructor(weights, parent, fn) {
        super(weights, parent, fn);
        this.stacks = [];
    }

    add(node, innermost) {
        this.total += this.weights.own[innermost];
        this.waiting += this.weights.waiting?.own[innermost] ?? 0;
        if (node !== ROOT) this.stacks.push(node, innermost);
    }

    makeChildren() {
        const { nodeFunction, parent } = this.weights.report;
        const children = new Map();

        for (let index = 0; index < this.stacks.length; index += 2) {
            const node = this.stacks[index],
                fn = nodeFunction[node];
            if (!children.has(fn)) children.set(fn, new InvertedFrame(this.weights, this, fn));
            children.get(fn).add(parent[node], this.stacks[index + 1]);
        }
        this.stacks = null;
        return [...children.values()].sort(widestFirst);
    }

    // Prefers a function's own time, on the first row, to its place in some other stack.
    pathTo(wanted) {
        const { report, own } = this.weights;
        const innermost = this.children.find((child) => wanted(child.fn));
        const top = this.weights.heaviest(wanted);
        let leaf = top;

        if (innermost) return [innermost.fn];
        if (top === ROOT) return [];
        for (let node = top; node < report.end[top]; node++) if (own[node] > own[leaf]) leaf = node;

        const stack = report.stackOf(leaf);
        return stack.slice(0, stack.findIndex(wanted) + 1);
    }
}
