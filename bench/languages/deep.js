// For each line, works 50 frames deep and prints the time that took.
const readline = require("node:readline");

function descend(depth) {
    let total = 0;

    if (depth) return descend(depth - 1) + 1;
    for (let number = 0; number < 5000000; number++) total = (total * 31 + number) % 1000003;
    return total;
}

readline.createInterface({ input: process.stdin }).on("line", () => {
    const began = performance.now();

    descend(50);
    console.log((performance.now() - began) / 1000);
});
