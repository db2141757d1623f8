"""Nearly all the time is in hot, under middle and outer."""
import time


def hot():
    return sum(range(20000))


def middle():
    return 1 + hot()


def outer():
    while time.process_time() < 1:
        middle()


outer()
