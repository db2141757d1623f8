"""Uses a known amount of CPU time, however busy the machine is."""
import time


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(2000):
            pass
