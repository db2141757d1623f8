// `fill` allocates 64 MiB and drops it, and `leak` forgets as much.
fn black_box<T>(value: T) -> T {
    let copy = unsafe { std::ptr::read_volatile(&value) };
    std::mem::forget(value);
    copy
}

#[inline(never)]
fn fill() {
    for _ in 0..1 << 18 {
        black_box(vec![1u8; black_box(256)]);
    }
}

#[inline(never)]
fn leak() {
    for _ in 0..1 << 16 {
        std::mem::forget(black_box(Box::new([1u8; 1024])));
    }
}

fn main() {
    fill();
    leak();
}
