"""Runs patches.py with and without Hasten, compares the results, and saves a picture of them."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

SCRIPT = Path(__file__).with_name("patches.py")
PATCH_GRID = (2, 420, 633)


def run(*options):
    print("$ python", *options, "examples/patches.py", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.npz")
        subprocess.run([sys.executable, *options, SCRIPT, results], check=True)
        print()
        with np.load(results) as saved:
            return dict(saved)


def draw(runs, path):
    figure = Figure(figsize=(11, 7.8), layout="constrained")
    for column, (name, run) in zip(figure.subplots(2, 2).T, runs.items(), strict=True):
        colours = run["words"].reshape(-1, 64, 3).mean(1).clip(0, 1)
        for axes, picture in zip(
            column, colours[run["labels"]].reshape(*PATCH_GRID, 3), strict=True
        ):
            axes.imshow(picture)
            axes.set_axis_off()
        column[0].set_title(f"{name}: {run['seconds']:.2f} s")
    figure.suptitle("Each patch, in the mean colour of its cluster")
    figure.supxlabel("Photographs by danielbuechele, CC BY 2.0", fontsize=8)
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    stock, ours = run(), run("-m", "hasten", "--report")
    theirs, mine = stock["seconds"], ours["seconds"]
    same = stock["labels"] == ours["labels"]
    gap = abs(stock["components"] - ours["components"]).max()
    print(f"scikit-learn {theirs:.2f} s, Hasten {mine:.2f} s: {theirs / mine:.1f} times as fast")
    print(f"equal labels: {same.sum():,} of {same.size:,}")
    print(f"largest difference in a component: {gap:.1e}")
    print(f"relative difference in inertia: {abs(ours['inertia'] / stock['inertia'] - 1):.1e}")
    picture = sys.argv[1] if len(sys.argv) > 1 else "demo.png"
    draw({"scikit-learn": stock, "Hasten": ours}, picture)
    print(f"picture: {picture}")
