"""Wall-clock times of processes and calls."""

import os
import statistics
import time


def run_once(command):
    """Seconds and exit status."""
    start = time.perf_counter()
    quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    _, status = os.waitpid(os.posix_spawn(command[0], command, os.environ, file_actions=quiet), 0)
    return time.perf_counter() - start, os.waitstatus_to_exitcode(status)


def median_seconds(timed, budget):
    """Of the runs that fit in so many seconds, and of at least three."""
    runs = []
    while len(runs) < 3 or sum(runs) < budget:
        runs.append(timed())
    return statistics.median(runs)
