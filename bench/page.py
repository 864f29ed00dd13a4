"""Writes the tables and the charts of docs/benchmarks.md."""

import re
import subprocess
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"
NAMES = {
    "sklearn": "scikit-learn",
    "sklearnex": "scikit-learn-intelex",
    "torch": "PyTorch",
    "xgboost": "XGBoost",
    "lightgbm": "LightGBM",
    "catboost": "CatBoost",
    "daal4py": "daal4py",
    "hasten_cpu": "Hasten on the CPU",
    "hasten": "Hasten",
}
UNITS = {
    "read": "GB/s of reads",
    "written": "GB/s of fresh memory",
    "uploaded": "GB/s of uploads",
    "half": "GFLOP/s in float16",
    "single": "GFLOP/s in float32",
    "double": "GFLOP/s in float64",
    "scattered": "billion scattered updates a second",
}


def hardware(device):
    if device == "cuda":
        return subprocess.check_output(
            ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"], text=True
        ).splitlines()[0]
    from hasten import _core

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    name = model[1] if model else "a CPU"
    return f"{_core.default_threads()} cores of {name} ({_core.instruction_set()})"


def setting(device, versions):
    """The machine, and the versions by contender."""
    peers = [
        f"{NAMES[name]} {version}" if name != "hasten_cpu" else f"Hasten on {hardware('cpu')}"
        for name, version in versions.items()
        if name != "hasten"
    ]
    return f"On {hardware(device)}, beside {', '.join(peers)}."


def rates(ceilings):
    named = (f"{rate / 1e9:,.0f} {UNITS[key]}" for key, rate in ceilings._asdict().items() if rate)
    return f"Ceilings: {', '.join(named)}."


def table(header, rows):
    """The first column holds text, and the others figures."""
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def chart(speed_ups, device, path):
    """`speed_ups` has those over each peer, by the case's title."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8.5, 1.2 + 0.45 * len(speed_ups)), layout="constrained")
    axes = figure.subplots()
    peers = list(dict.fromkeys(peer for own in speed_ups.values() for peer in own))
    height = 0.8 / max(len(peers), 1)
    for place, peer in enumerate(peers):
        ratios = [own.get(peer, float("nan")) for own in speed_ups.values()]
        places = [i - 0.4 + height * (place + 0.5) for i in range(len(speed_ups))]
        axes.bar_label(
            axes.barh(places, ratios, height, label=f"against {NAMES[peer]}"),
            fmt="%.1f",
            padding=2,
            fontsize=8,
        )
    axes.set(
        xscale="log",
        xlabel="Hasten's speed-up",
        title=hardware(device),
        yticks=range(len(speed_ups)),
        yticklabels=list(speed_ups),
    )
    axes.set_xlim(0.8, 1.4 * axes.get_xlim()[1])
    axes.axvline(1, color="black", linewidth=0.8)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.tick_params(which="minor", labelbottom=False)
    axes.invert_yaxis()
    figure.legend(loc="outside lower center", ncols=2)
    figure.savefig(path, dpi=100)


def rewrite(section, text):
    marker, page = f"<!-- {section} -->", DOCS / "benchmarks.md"
    before, _, after = page.read_text(encoding="utf-8").split(marker)
    page.write_text(marker.join([before, f"\n{text}\n", after]), encoding="utf-8")
