"""work.py MODE [ARGUMENT]: each mode is a function here, whose parts have known shares."""
import asyncio
import ctypes
import gc
import os
import sys
import threading
import time

import shop
import till
from clock import spin
from shop.stock.cart import Cart

PART = 0.12


def numbers():
    for number in range(4):
        spin(PART / 4)
        yield number


async def fetch():
    for _ in range(4):
        await asyncio.sleep(0)
        spin(PART / 4)


async def serve():
    await fetch()


def by_weight(_):
    spin(PART / 2)
    return 0


def called_back():
    spin(PART)


def through_c(library):
    ctypes.CDLL(library).relay(ctypes.CFUNCTYPE(None)(called_back), ctypes.c_double(PART))


def descend(depth, seconds):
    return descend(depth - 1, seconds) if depth else spin(seconds)


def mix(library):
    """Twelve equal parts."""
    shop.start(PART)
    till.start(PART)
    cart = Cart(PART)
    cart.total(PART)
    cart.seconds = PART
    cart.重さ
    sum(numbers())
    asyncio.run(serve())
    sorted([1, 2], key=by_weight)
    through_c(library)
    descend(300, PART)
    exec("def made():\n    spin(PART)\nmade()", dict(globals()))


def light():
    spin(PART * 4)


def heavy():
    spin(PART * 12)


def idle(event):
    event.wait()


def threads():
    done = threading.Event()
    workers = [threading.Thread(target=target) for target in (light, heavy)]
    for thread in workers + [threading.Thread(target=idle, args=[done]) for _ in range(40)]:
        thread.start()
    for thread in workers:
        thread.join()
    done.set()


def forks():
    for job in light, heavy:
        if not os.fork():
            job()
            os._exit(0)
    os.wait()
    os.wait()


def even(code):
    exec(code, {"spin": spin})


def odd(code):
    exec(code, {"spin": spin})


def reuse():
    """Functions that take the addresses of others, and whose names say who calls them."""
    owners, count = {}, 0
    gc.freeze()
    for number in range(200):
        caller = (even, odd)[number % 7 % 2]
        name = f"{caller.__name__:_<5}{number:03}"
        code = compile(f"def {name}(): spin(0.002)\n{name}()\ndel {name}", f"<{name}>", "exec")
        address = next(id(value) for value in code.co_consts if hasattr(value, "co_name"))
        count += owners.setdefault(address, caller) is not caller
        caller(code)
        del code
        if number % 2:
            gc.collect()
    assert count > 5, "too few addresses were used again"


def collect():
    end = time.thread_time() + PART * 2
    while time.thread_time() < end:
        gc.collect()


def translate():
    source, end = "x = [y + 1 for y in z]\n" * 200, time.thread_time() + PART * 2
    while time.thread_time() < end:
        compile(source, "<text>", "exec")


def services():
    collect()
    translate()
    spin(PART * 2)


class Slow:
    def __del__(self):
        thread = threading.Thread(target=heavy)
        thread.start()
        thread.join()


def finalizer():
    """Another thread works while this one is in the middle of a collection."""
    slow = Slow()
    slow.cycle = slow
    del slow
    gc.collect()


def nap():
    time.sleep(1000)


def asleep():
    threading.Thread(target=nap, daemon=True).start()


def too_deep():
    sys.setrecursionlimit(10000)
    descend(5000, PART * 4)


print("imported", flush=True)
sys.stdin.readline()
globals()[sys.argv[1]](*sys.argv[2:])
print("done", flush=True)
sys.stdin.readline()
