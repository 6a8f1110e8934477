from matplotlib.figure import Figure

CHARTS = {
    "lag_s": "Age of the newest row, s",
    "memory_mb": "Private memory, MB",
    "open_files": "Open files",
    "buffer_mb": "Buffer on disk, MB",
    "load": "Load average",
}


def draw(samples, faults, file):
    figure = Figure(figsize=(11, 13), layout="constrained")
    figure.suptitle("Each grey line is a fault")
    charts = figure.subplots(len(CHARTS), sharex=True)
    for chart, (measure, title) in zip(charts, CHARTS.items(), strict=True):
        for fault in faults:
            chart.axvline(fault["at"] / 60, color="0.9", linewidth=0.8)
        for index, name in enumerate(sorted({name for s in samples for name in s[measure]})):
            points = [(s["at"] / 60, s[measure][name]) for s in samples if name in s[measure]]
            chart.plot(*zip(*points, strict=True), "-" if index < 10 else "--", label=name)
        chart.set_ylabel(title)
        chart.set_yscale("log" if measure in ("memory_mb", "open_files") else "linear")
        chart.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small", ncols=2)
    charts[-1].set_xlabel("Minutes")
    figure.savefig(file, dpi=80)
