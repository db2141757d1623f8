// Each function gets 1,000 calls with 10 keys, and has 5 results.
pub struct Point {
    x: u8,
    y: f64,
}

#[inline(never)]
#[no_mangle]
pub fn of_str(text: &str) -> usize {
    text.parse::<usize>().unwrap() % 5
}

#[inline(never)]
#[no_mangle]
pub fn of_slice(numbers: &[u32]) -> u32 {
    numbers[numbers.len() - 1] % 5
}

#[inline(never)]
#[no_mangle]
pub fn of_pair(point: Point) -> u64 {
    (point.x as u64 + point.y as u64) % 5
}

fn opaque<T>(value: T) -> T {
    std::mem::ManuallyDrop::into_inner(unsafe {
        std::ptr::read_volatile(&std::mem::ManuallyDrop::new(value))
    })
}

fn main() {
    for call in 0..1000u32 {
        let key = opaque(call % 10);
        let text = format!("{}{}", key, call).into_boxed_str();

        opaque(opaque(of_str as fn(&str) -> usize)(&Box::leak(text)[..1]));
        opaque(opaque(of_slice as fn(&[u32]) -> u32)(&vec![1, 2, key, call][..3]));
        opaque(opaque(of_pair as fn(Point) -> u64)(Point { x: 1, y: key as f64 }));
    }
}
