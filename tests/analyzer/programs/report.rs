// Nearly all the time is in the standard library: most for `label`, the rest for `order`.
use std::collections::BTreeMap;

#[inline(never)]
fn label(count: usize) -> BTreeMap<String, usize> {
    (0..count).map(|n| (format!("{:08x}", n * 7919 % count), n)).collect()
}

#[inline(never)]
fn order(labels: &BTreeMap<String, usize>) -> usize {
    let mut values: Vec<usize> = labels.values().copied().collect();
    values.sort();
    values[values.len() / 2]
}

fn main() {
    println!("{}", (0..30).map(|round| order(&label(100_000 + round))).sum::<usize>());
}
