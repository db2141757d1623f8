// shares.js SECONDS SCENE: each scene calls `large`, `medium` and `small`, which do the same work
// in the ratio 6:3:1, in a way of its own. It prints the CPU time that each took.
'use strict';
const crypto = require('node:crypto');
const fs = require('node:fs');
const { Worker, isMainThread, workerData } = require('node:worker_threads');

const [seconds, scene] = isMainThread ? process.argv.slice(2) : workerData;
const UNIT = 40000;
let kept = [];

function mix(sum, i) {
  return (((sum * 31 + i) % 1000003) * 17) % 999983; // line of mix
}

function spin(count) {
  let sum = 0;
  for (let i = 0; i < count; i++) sum = mix(sum, i); // line of spin
  return sum;
}

class Cart {
  static pattern = /[{"]/;

  large() {
    const label = `${UNIT} }`;
    return label.length + spin(6 * UNIT); // line of large
  }
}

const medium = () => 1 + spin(3 * UNIT);

function small() {
  return 1 + spin(UNIT);
}

const used = { large: 0, medium: 0, small: 0 };

// Of this thread, in nanoseconds. Asking for the process's time brings it up to date.
const clock = fs.openSync('/proc/thread-self/schedstat');
const digits = Buffer.alloc(64);
function threadTime() {
  process.cpuUsage();
  return Number.parseInt(digits.latin1Slice(0, fs.readSync(clock, digits, 0, 64, 0)), 10);
}

function timed(name, work) {
  const before = threadTime();
  work();
  used[name] += threadTime() - before;
}

function round() {
  timed('large', () => new Cart().large());
  timed('medium', medium);
  timed('small', small);
}

async function later() {
  await null;
  round();
}

function* steps() {
  for (;;) yield round();
}

function descend(depth) {
  return depth ? descend(depth - 1) + 1 : round();
}

// Each closure is young, and is moved by the collections that it starts.
function churn() {
  const fresh = () => {
    for (let i = 0; i < 30000; i++) kept[i % 20000] = { i, items: [i] };
    round();
  };
  fresh();
  kept = kept.slice();
}

function hash() {
  crypto.pbkdf2Sync('secret', 'salt', 3000, 32, 'sha256');
}

function match() {
  return /(a|b)*c/.test('ab'.repeat(300));
}

function nap() {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100000 * seconds);
}

let turns = 0;
function collect() {
  if (++turns % 8 === 0) globalThis.gc();
}

const generator = steps();
const scenes = {
  plain: round,
  later,
  generator: () => generator.next(),
  callback: () => [1].forEach(round),
  deep: () => descend(400),
  churn,
  collect,
  native() {
    hash();
    match();
  },
  nap,
};

async function main() {
  const end = threadTime() + seconds * 1e9;
  const chosen = scene.replace('worker:', '').split(',');
  while (threadTime() < end) for (const name of chosen) await scenes[name]();
  fs.writeSync(1, `${JSON.stringify(used)}\n`);
}

if (isMainThread && scene.startsWith('worker:')) {
  for (let i = 0; i < 2; i++) new Worker(__filename, { workerData: [seconds, scene] });
} else {
  main();
}
