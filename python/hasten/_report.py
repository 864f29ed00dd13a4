"""The table that `--report` prints."""

import json
import os
from collections import defaultdict

from hasten._record import Call


class Spool:
    """Appends calls to a file, which every process of a run can share."""

    def __init__(self, path: str) -> None:
        self.path = path

    def __call__(self, call: Call) -> None:
        try:
            descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND)
        except FileNotFoundError:
            return  # This worker has outlived the run.
        with open(descriptor, "wb") as file:
            file.write(json.dumps(call).encode() + b"\n")

    def table(self) -> str:
        counts: dict[tuple[str, str, str], int] = defaultdict(int)
        seconds: dict[tuple[str, str, str], float] = defaultdict(float)
        with open(self.path, encoding="utf-8") as file:
            for call in (Call(*json.loads(line)) for line in file):
                key = (f"{call.estimator}.{call.method}", call.backend, call.reason or "")
                counts[key] += 1
                seconds[key] += call.seconds
        if not counts:
            return "Hasten: the program called no estimator that is covered."
        width = max(len(name) for name, _, _ in counts)
        lines = [f"{'Hasten':{width}}  ran on    calls   seconds  reason for fallback"]
        for key, count in counts.items():
            name, backend, reason = key
            lines.append(
                f"{name:{width}}  {backend:8}{count:7}{seconds[key]:10.3f}  {reason}".rstrip()
            )
        return "\n".join(lines)
