"""Training a study's models in several processes, which leave their answers in the study's folder."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import cast

from trainer.data.rows import Rows
from trainer.fitting import no_progress
from trainer.hardware import prepare_device
from trainer.settings import TrainerSettings
from trainer.study.plan import FOLDS, Plan
from trainer.study.runs import Runs

Task = Callable[[Runs], object]

_runs_of_worker: Runs


def train_ahead(plan: Plan, runs: Runs, settings: TrainerSettings, jobs: int) -> None:
    """Afterwards `runs` has every hybrid of the plan, the same as if it had trained them itself."""
    tasks: list[Task] = [partial(Runs.hybrid, name="", recipe=recipe) for recipe in plan.distinct_recipes()]
    tasks += [partial(Runs.fold, number=number, recipe=plan.recipe) for number in range(FOLDS)]
    # A spool's descriptor means nothing in another process.
    rows = [replace(each, spool=None) for each in (runs.training, runs.test)]
    # CUDA does not survive a fork.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(jobs, context, partial(_start, settings, runs.folder, *rows)) as pool:
        try:
            runs.progress(f"0 of {len(tasks)} models", 0, len(tasks))
            with _interrupts_held():
                futures = [pool.submit(_work, task) for task in tasks]
            for done, future in enumerate(as_completed(futures), start=1):
                future.result()
                runs.progress(f"{done} of {len(tasks)} models", done, len(tasks))
        except BrokenProcessPool as error:
            raise ChildProcessError(
                "a training process ended suddenly, perhaps for lack of memory; run again with fewer --jobs"
            ) from error
        except BaseException:
            # Each has saved its last epoch, so there is nothing to wait for.
            for worker in multiprocessing.active_children():
                worker.terminate()
            raise


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Workers that start meanwhile never see Ctrl-C, even during their imports. We get it afterwards."""
    held = []
    handler = signal.signal(signal.SIGINT, lambda *_: held.append(True))
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGINT, handler)
    if held:
        raise KeyboardInterrupt


def _start(settings: TrainerSettings, folder: Path, training: Rows, test: Rows) -> None:
    global _runs_of_worker
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _runs_of_worker = Runs(training, test, folder, prepare_device(settings), no_progress)


def _end_with_parent() -> None:
    cast(BaseProcess, multiprocessing.parent_process()).join()
    os._exit(1)


def _work(task: Task) -> None:
    task(_runs_of_worker)
