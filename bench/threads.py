"""Times some cases on 1, 4 and 16 threads, and rewrites that table."""

import os

import page
from registry import module_of_suite
from run import measure

COUNTS = (1, 4, 16)
CHOSEN = {
    "cpu": """kmeans-wide kmeans-tall pca incremental-pca covariance ridge elasticnet-wide logistic
        logistic-sparse neighbors-wide svc svr forest-classifier""",
    "manifold": "hdbscan tsne",
    "boosting": "tall categories",
}
WITH_PEERS = "tall"


def cells(suite, name, title, contender):
    rows = []
    for count in COUNTS:
        os.environ["OMP_NUM_THREADS"] = str(count)
        rows.append(measure(suite, name, contender))
    if contender == "hasten":
        assert len({row["quality"] for row in rows}) == 1, f"threads change the result of {name}"
    elif rows[0]:
        title = f"The same, by {page.NAMES[contender]} {rows[0]['version']}"
    else:
        return None
    first, *others = (row["seconds"] for row in rows)
    return [title, f"{first:.3f}", *(f"{first / seconds:.1f}" for seconds in others)]


def main():
    machine, lines = page.hardware("cpu"), []
    for suite, names in CHOSEN.items():
        for name in names.split():
            case = module_of_suite(suite).CASES[name]
            contenders = ["hasten", *(case.peers if name == WITH_PEERS else ())]
            lines += filter(None, (cells(suite, name, case.title, own) for own in contenders))
    header = ["Case", "Seconds on 1 thread", *(f"Speed-up on {count}" for count in COUNTS[1:])]
    print(text := f"On {machine}.\n\n{page.table(header, lines)}")
    page.rewrite("threads", text)


if __name__ == "__main__":
    main()
