from clock import spin


def start(seconds):
    spin(seconds)
