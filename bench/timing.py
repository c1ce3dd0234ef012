"""Times several ways of doing one job against one another."""

import ctypes
import itertools
import multiprocessing
import os
import random
import re
import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "17179869184"}
"""With these, glibc keeps freed memory. Otherwise each large result is mapped afresh, and page
faults hide the work."""

BURST_SECONDS = 0.004
"""A turn lasts at least this long, so that short calls are timed with their threads awake."""

LONG_CALL_SECONDS = 0.1
"""A turn has at least two calls, unless one lasts this long."""

CHEAP_RACE_SECONDS = 1.5
"""Short calls are the noisiest, so a race takes extra rounds until it has lasted this long."""

HOPELESS = 2.5
"""A contender takes no more turns once its fastest is this many times its group's best median."""

BEATEN = 1.3
"""The same, once it has had three turns."""

TRUSTED_CALL_SECONDS = 0.02
"""A pause of the host can spoil a whole turn of shorter calls, so those get a second turn."""


@dataclass
class Contender:
    name: str
    group: str
    """The group's time is that of its fastest member."""
    run: Callable[[Any], Any]
    inputs: Sequence[Any]
    """Calls take these in rotation, so that none finds its input where the last call left it."""
    seconds: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._rotation: Iterator[Any] = itertools.cycle(self.inputs)

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    def take_turn(self, burst: float) -> None:
        calls: list[float] = []
        while sum(calls) < (LONG_CALL_SECONDS if len(calls) < 2 else burst):
            x = next(self._rotation)
            start = time.perf_counter()
            self.run(x)
            calls.append(time.perf_counter() - start)
        self.seconds.append(statistics.median_low(calls))

    def can_beat(self, best: "Contender") -> bool:
        if len(self.seconds) == 1 and self.seconds[0] < TRUSTED_CALL_SECONDS:
            return True
        return min(self.seconds) <= (HOPELESS if len(self.seconds) < 3 else BEATEN) * best.median


class Result(NamedTuple):
    """The fastest contender of a group."""

    name: str
    turns: list[float]

    @property
    def seconds(self) -> float:
        return statistics.median(self.turns)

    def speed_over(self, other: "Result") -> float:
        """Turns are compared within each round, so that a slow spell on the host hits both."""
        return statistics.median(b / a for a, b in zip(self.turns, other.turns, strict=True))


def _fastest(contenders: Sequence[Contender]) -> dict[str, Contender]:
    return {c.group: c for c in sorted(contenders, key=lambda c: c.median, reverse=True)}


def _wait_for_quiet() -> None:
    """Until no thread of this process is still spinning."""
    pause = 0.005
    for _ in range(200):
        before = time.process_time()
        time.sleep(pause)
        if time.process_time() - before < pause / 10:
            return


def race(
    contenders: Sequence[Contender],
    rounds: int,
    own_pools: bool = False,
    least_seconds: float = CHEAP_RACE_SECONDS,
) -> dict[str, Result]:
    """Lets the contenders take turns, and returns the fastest of each group.

    If they have thread pools of their own, a turn starts once the last one's has gone to sleep, and
    lasts longer to make up for waking.
    """
    running = list(contenders)
    order = random.Random(0)
    start = time.perf_counter()
    while rounds > 0 or time.perf_counter() < start + least_seconds:
        rounds -= 1
        order.shuffle(running)  # So that none always follows the same one.
        for contender in running:
            if own_pools:
                _wait_for_quiet()
            contender.take_turn(BURST_SECONDS * (5 if own_pools else 1))
        best = _fastest(running)
        running = [c for c in running if c.can_beat(best[c.group])]
    return {group: Result(c.name, c.seconds) for group, c in _fastest(running).items()}


def in_fresh_process(
    measure: Callable[[Job], Outcome], jobs: Iterable[Job], threads: int, keep_memory: bool = True
) -> list[Outcome]:
    """glibc and OpenMP read their settings as a process starts."""
    for name in KEEP_MEMORY:
        os.environ.pop(name, None)
    os.environ.update(KEEP_MEMORY if keep_memory else {})
    os.environ["OMP_NUM_THREADS"] = str(threads)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
        return list(worker.map(measure, jobs))


def resident(field: str) -> int:
    """This process's bytes in memory: "VmRSS" for now, or "VmHWM" for the peak."""
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def return_freed_memory() -> None:
    """So that the next call pays for its pages, as it would in a program that makes it once."""
    ctypes.CDLL(None).malloc_trim(0)


def peak_bytes(work: Callable[[], object]) -> int:
    """The most that one call adds to the resident memory, its result included."""
    return_freed_memory()
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before = resident("VmRSS")
    work()
    return resident("VmHWM") - before


def median_seconds(prepare: Callable[[], Callable[[], object]]) -> float:
    """Of 3 to 15 calls, as a second allows. Neither preparing nor freeing a result is timed."""
    times: list[float] = []
    while len(times) < (15 if sum(times) < 1 else 3):
        work = prepare()
        return_freed_memory()
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        del result, work
    return statistics.median(times)
