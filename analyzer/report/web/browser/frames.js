// The boxes of a flame graph, top down or inverted, over the weights of a call tree.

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

    // Of the root. For each frame that matches, widest first, a function that gives its path. A
    // recursion is one match.
    findAll(matches) {
        const { report, total } = this.weights;
        const listedUntil = new Int32Array(matches.length);
        const nodes = [];

        report.nodeFunction.forEach((fn, node) => {
            if (!matches[fn] || !total[node] || node < listedUntil[fn]) return;
            nodes.push(node);
            listedUntil[fn] = report.end[node];
        });
        return nodes
            .sort((a, b) => total[b] - total[a])
            .map((node) => () => report.stackOf(node).reverse());
    }

    // Of the root. A test of whether a frame, or any below it, matches.
    testFor(matches) {
        const { report, total } = this.weights;
        const holds = report.nodeFunction.map((fn, node) => matches[fn] && total[node] > 0);

        for (let node = holds.length - 1; node > ROOT; node--)
            holds[report.parent[node]] ||= holds[node];
        return (frame) => holds[frame.node];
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
        return [...children.values()].sort(widestFirst);
    }

    findAll(matches) {
        const { nodeFunction } = this.weights.report;
        const totals = this.weights.totalsBy((node) => nodeFunction[node]);

        return [...totals.keys()]
            .filter((fn) => matches[fn] && totals[fn] > 0)
            .sort((a, b) => totals[b] - totals[a])
            .map((fn) => () => this.pathTo((other) => other === fn));
    }

    testFor(matches) {
        const { nodeFunction, parent } = this.weights.report;
        const isBelowMatch = [];

        nodeFunction.forEach((fn, node) =>
            isBelowMatch.push(matches[fn] || isBelowMatch[parent[node]]),
        );
        return (frame) =>
            matches[frame.fn] ||
            frame.stacks.some((node, index) => index % 2 === 0 && isBelowMatch[node]);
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
