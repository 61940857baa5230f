"""Time whole runs of the program, and the embedding APIs, against their targets: ./dev bench [NAME...]"""

import json
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

from jobs import JOBS, Job
from sweep import sweep
from timing import median_seconds, run_once

HERE = Path(__file__).resolve().parent


def peak_megabytes(command):
    """With the exit status. By GNU time, since a child of this process would be charged with Python's own memory."""
    run = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    return int(run.stderr.split()[-1]) / 1024, run.returncode


def measure(name, job, program, folder):
    """Prints the median of the runs that fit in a second, and of at least three."""
    script = job.source
    if not isinstance(script, Path):
        script = folder / "job.bayes"
        script.write_text(job.source)
    command = [str(program), str(script), *job.flags]
    if job.table:
        job.table().to_csv(folder / "job.csv", index=False, float_format="%.6g")
        command += ["--data", f"d={folder / 'job.csv'}"]
    megabytes, status = peak_megabytes(command)
    seconds = median_seconds(lambda: run_once(command)[0], 1)
    met = status == 0 and seconds <= job.seconds and megabytes <= job.megabytes
    target = f"{job.seconds * 1000:g} ms, {job.megabytes} MB"
    show(
        name,
        f"{seconds * 1000:9.2f} ms {megabytes:5.0f} MB",
        f"exit status {status}" if status else target,
        met,
    )
    return met


def show(name, figure, target, met):
    print(f"{name:32} {figure:>22}   {'' if met else 'MISSED '}({target})", flush=True)


def measure_embedding(build):
    from scipy import stats

    import bayes

    native = json.loads(subprocess.check_output([build / "tests/embed_bench"]))
    script = bayes.Script(
        "input k; theta ~ Beta(2, 2); x ~ Bin(10, theta); observe x = k; report credible 0.95"
    )
    ours = min(timeit.repeat(lambda: script.run(k=7)[0]["theta"].lower, number=1000))
    scipy = min(timeit.repeat(lambda: stats.beta(9, 5).interval(0.95), number=1000))
    rows = [
        ("embed: C++ run", f"{native['microseconds']} µs", "20 µs", native["microseconds"] <= 20),
        ("embed: two threads", f"{native['speedup']}x", "1.8x", native["speedup"] >= 1.8),
        ("embed: a million runs", f"+{native['growth_kb']} kB", "flat", native["growth_kb"] < 1024),
        ("embed: Python run", f"{ours * 1000:.0f} µs, {scipy / ours:.1f}x", "10x SciPy", scipy >= 10 * ours),
    ]
    for row in rows:
        show(*row)
    return all(row[-1] for row in rows)


def main(build, *names):
    def wanted(name):
        return not names or any(word in name for word in names)

    jobs = {
        f"{kind}: {path.stem}": Job(path, 1, 300)
        for kind in ("model", "shape")
        for path in sorted(HERE.glob(f"{kind}s/*.bayes"))
    } | JOBS
    with tempfile.TemporaryDirectory() as folder:
        met = [
            measure(name, job, Path(build) / "bayes", Path(folder))
            for name, job in jobs.items()
            if wanted(name)
        ]
        if wanted("sweep"):
            met.append(sweep(Path(build), Path(folder)))
    if wanted("embed"):
        met.append(measure_embedding(Path(build)))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
