"""For each line, works 50 frames deep and prints the time that took."""
import sys
import time


def descend(depth: int) -> int:
    total = 0
    for number in range(0 if depth else 400_000):
        total += number % 7
    return descend(depth - 1) + 1 if depth else total


for _ in sys.stdin:
    began = time.perf_counter()
    descend(50)
    print(time.perf_counter() - began, flush=True)
