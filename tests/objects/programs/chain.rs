// Spends its time in main;outer;middle;inner;spin, where middle and spin are inlined.
static mut SINK: u64 = 0;

#[inline(always)]
fn spin(rounds: u64) {
    let mut i = 0;
    while i < rounds {
        unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(SINK), i) }
        i += 1;
    }
}

#[inline(never)]
fn inner(rounds: u64) {
    spin(rounds);
}

#[inline(always)]
fn middle(rounds: u64) {
    inner(rounds);
}

#[inline(never)]
fn outer(rounds: u64) {
    middle(rounds);
    println!();
}

fn main() {
    outer(std::env::args().nth(1).unwrap().parse().unwrap());
    println!();
}
