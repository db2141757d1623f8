// Two closures of one function take 75% and 25% of its time.
static mut SUM: u64 = 0;

#[inline(never)]
fn run(work: &dyn Fn()) {
    unsafe { std::ptr::read_volatile(&work)() }
}

macro_rules! spin {
    ($rounds:expr) => {
        for number in 0..$rounds {
            unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(SUM), number) }
        }
    };
}

fn main() {
    run(&|| spin!(900_000_000u64));
    run(&|| spin!(300_000_000u64));
}
