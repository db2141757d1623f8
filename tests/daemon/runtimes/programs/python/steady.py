"""Stays in the same few functions for ever."""
from shop.stock.cart import Cart


def by_weight(cart):
    cart.total(0.01)
    return 0


while True:
    sorted([Cart(0)], key=by_weight)
