"""Ends a command on Ctrl-C, `kill` or a closed terminal by unwinding, so that no partial file is left."""

import signal
import sys
import threading
import time

_REPEAT_SECONDS = 0.5


def clean_up_on_signals() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
            signal.signal(number, _Interruption())


class _Interruption:
    """A finaliser or an import may drop the exception, so it is raised again until it holds."""

    def __init__(self) -> None:
        self._has_come = self._is_repeat = False

    def __call__(self, number: int, _frame: object) -> None:
        is_repeat, self._is_repeat = self._is_repeat, False
        if not self._has_come:
            self._has_come = True
            threading.Thread(target=self._repeat, args=(number,), daemon=True).start()
        if not (is_repeat and _is_unwinding()):
            raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    def _repeat(self, number: int) -> None:
        main = threading.main_thread()
        time.sleep(_REPEAT_SECONDS)
        while main.is_alive() and main.ident:
            self._is_repeat = True
            signal.pthread_kill(main.ident, number)
            time.sleep(_REPEAT_SECONDS)


def _is_unwinding() -> bool:
    error = sys.exception()
    while isinstance(error, Exception):
        error = error.__context__
    return error is not None or not threading.main_thread().is_alive()
