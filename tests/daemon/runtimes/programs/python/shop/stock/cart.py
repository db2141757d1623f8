"""Its folder is a namespace package, so only the module itself knows its name."""
from clock import spin


class Cart:
    def __init__(self, seconds):
        spin(seconds)

    def total(self, seconds):
        spin(seconds / 4)  # the short line
        spin(
            seconds * 3 / 4)

    @property
    def 重さ(self):
        return spin(self.seconds)
