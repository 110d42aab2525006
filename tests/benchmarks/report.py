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
