import statistics
import time


def table(header, rows):
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()


def figure(value):
    """Three significant digits."""
    return f"{float(f'{value:.3g}'):,g}" if value < 1e6 else f"{round(value, -4):,.0f}"


def percentile(values, share):
    return sorted(values)[min(len(values) - 1, int(len(values) * share))]


def milliseconds(action):
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def median_milliseconds(action, times):
    return statistics.median(milliseconds(action) for _ in range(times))
