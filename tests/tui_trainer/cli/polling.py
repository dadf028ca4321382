"""Waits for a condition that another process causes."""

import time


def wait_until(condition, timeout, sleep=time.sleep):
    """Return the first true result of `condition()`, calling `sleep(seconds)` between tries. Fail after `timeout` s."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"{condition.__qualname__} was still false after {timeout} s"
        sleep(0.05)
    return result
