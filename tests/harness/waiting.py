import inspect
import time


def wait_until(condition, what=None, timeout=90.0):
    """Returns the first true value of `condition()`.

    An AssertionError counts as false, so a condition may assert; the last one is reported.
    """
    deadline = time.monotonic() + timeout
    pause = 0.02
    while True:
        try:
            last = condition()
        except AssertionError as error:
            last = error
        else:
            if last:
                return last
        if time.monotonic() > deadline:
            what = what or inspect.stack()[1].code_context[0].strip()
            raise TimeoutError(f"waited {timeout:g} s for: {what}; the last answer was {last!r}")
        time.sleep(pause)
        pause = min(pause * 1.3, 0.25)
