// Nearly all the time is in hot, under middle and outer. Run with inlining off.
function hot(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (sum * 31 + i) % 1000003;
  return sum;
}

function middle(n) {
  return 1 + hot(n);
}

function outer() {
  let sum = 0;
  for (let i = 0; i < 100; i++) sum += middle(1000);
  return sum;
}

while (process.cpuUsage().user < 1e6) outer();
