"""Runs one rank on each Dask worker that holds rows, and watches over them."""

import contextlib
import pickle
import re
import secrets
import time
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import cloudpickle
import distributed
import sklearn
from distributed.comm import get_address_host

from hasten import _core
from hasten._config import config_context, get_config
from hasten._fallback import outside_level
from hasten._record import Call, reporting_to, sinks
from hasten._runtime.ranks import Ranks
from hasten._spread.tcp import TOKEN_BYTES, Endpoint

# Large clusters' workers report to the scheduler this seldom.
_HEARTBEAT_SECONDS = 5


class Watch:
    """Waits for futures, but not for workers that are gone or silent."""

    def __init__(self, client: Any) -> None:
        self.client, self._timeout = client, get_config()["timeout"]
        self._heard: dict[str, tuple[float, float]] = {}

    def until_done(self, futures: Sequence[Any], workers: Sequence[str] = ()) -> None:
        """Returns early if one has failed. Rank r needs workers[r]."""
        while pending := [future for future in futures if not future.done()]:
            if any(future.done() and future.status != "finished" for future in futures):
                return
            try:
                distributed.wait(pending, 0.5, "FIRST_COMPLETED")
            except TimeoutError:
                self.check(workers)
            except distributed.client.FuturesCancelledError:
                return

    def require_finished(self, futures: Sequence[Any], workers: Sequence[str] = ()) -> None:
        self.until_done(futures, workers)
        for future in futures:
            if future.done() and future.status != "finished":
                self.check(workers)
                future.result()

    def results(self, futures: Sequence[Any], workers: Sequence[str] = ()) -> list[Any]:
        self.require_finished(futures, workers)
        return list(self.client.gather(list(futures)))

    def check(self, workers: Sequence[str]) -> None:
        known, now = self.client.scheduler_info(n_workers=-1)["workers"], time.monotonic()
        for rank, worker in enumerate(workers):
            if worker not in known:
                raise _core.ClusterError(f"the worker of rank {rank}, {worker}, is gone")
        for worker, details in known.items():
            if self._heard.get(worker, (None, 0))[0] != details["last_seen"]:
                self._heard[worker] = details["last_seen"], now
            is_needed = worker in workers or not workers
            if is_needed and now - self._heard[worker][1] > self._timeout + _HEARTBEAT_SECONDS:
                raise _core.ClusterError(f"timed out: the worker {worker} has stopped answering")


def _open_endpoint() -> Endpoint:
    address = distributed.get_worker().address
    return Endpoint("127.0.0.1" if address.startswith("inproc:") else get_address_host(address))


def _address_of(endpoint: Endpoint) -> tuple[str, int]:
    return endpoint.address


def _run_rank(rank: int, endpoint: Endpoint, job: bytes, inputs: Any) -> bytes:
    work, addresses, token, config, sklearn_config = pickle.loads(job)
    config["threads"] = config["threads"] or distributed.get_worker().state.nthreads
    # Otherwise two jobs could each hold the last thread that the other needs.
    distributed.secede()
    calls: list[Call] = []
    with (
        endpoint.connected(rank, addresses, token, config["timeout"]) as communicator,
        config_context(**config | {"progress": False}),
        sklearn.config_context(**sklearn_config),
        reporting_to((calls.append,)),
        warnings.catch_warnings(record=True) if rank == 0 else contextlib.nullcontext() as caught,
    ):
        ranks = Ranks(communicator)
        with ranks.together():
            result = work(ranks, inputs)
    said = [(str(warning.message), warning.category) for warning in caught or ()]
    return bytes(cloudpickle.dumps((result, calls, said)))


def _first_cause(watch: Watch, futures: list[Any], workers: Sequence[str]) -> BaseException:
    """One rank's end soon ends the others, whose errors say less."""
    with contextlib.suppress(TimeoutError, distributed.client.FuturesCancelledError):
        distributed.wait(futures, 1)
    errors = [future.exception() for future in futures if future.status == "error"]
    errors.sort(
        key=lambda error: (isinstance(error, _core.ClusterError), "timed" not in str(error))
    )
    if not errors or isinstance(errors[0], _core.ClusterError | distributed.KilledWorker):
        watch.check(workers)
    error: BaseException = errors[0] if errors else _core.ClusterError("the job was cancelled")
    for rank in sorted({int(rank) for rank in re.findall(r"\brank (\d+)", str(error))}):
        if rank < len(workers):
            # As `add_note`, which Python 3.10 lacks.
            note = f"Rank {rank} ran on the worker {workers[rank]}."
            vars(error).setdefault("__notes__", []).append(note)
    return error


def run(watch: Watch, inputs: dict[str, Any], work: Callable[[Ranks, Any], Any]) -> list[Any]:
    """Each rank's work(ranks, inputs[its worker]), with the futures in that replaced by values."""
    client, workers = watch.client, list(inputs)
    if any(worker.startswith(("tls:", "wss:")) for worker in workers) and len(workers) > 1:
        message = "Hasten's own traffic between the workers is not encrypted"
        warnings.warn(message, UserWarning, outside_level())

    def on_workers(function: Callable[..., Any], *arguments: Sequence[Any]) -> list[Any]:
        return [
            client.submit(function, *own, workers=[worker], pure=False, priority=1000)
            for worker, *own in zip(workers, *arguments, strict=True)
        ]

    endpoints, futures = on_workers(_open_endpoint), []
    try:
        addresses = watch.results(on_workers(_address_of, endpoints), workers)
        settings = secrets.token_bytes(TOKEN_BYTES), get_config(), sklearn.get_config()
        job = cloudpickle.dumps((work, addresses, *settings))
        ranks = range(len(workers))
        futures = on_workers(_run_rank, ranks, endpoints, [job for _ in ranks], [*inputs.values()])
        watch.until_done(futures, workers)
        if any(future.status != "finished" for future in futures):
            raise _first_cause(watch, futures, workers)
        results, calls, said = zip(*map(pickle.loads, client.gather(futures)), strict=True)
    except BaseException:
        _cancel(client, workers, endpoints, futures)
        raise
    for message, category in said[0]:
        warnings.warn(message, category, outside_level())
    for call in next(filter(None, calls), ()):
        for sink in sinks():
            sink(call)
    return list(results)


def _cancel(client: Any, workers: list[str], endpoints: list[Any], futures: list[Any]) -> None:
    """Dask cannot stop a task that is running, so the ranks' connections are cut."""
    endings = [
        client.submit(Endpoint.cancel, endpoint, workers=[worker], pure=False, priority=1000)
        for worker, endpoint in zip(workers, endpoints, strict=True)
        if endpoint.status == "finished"
    ]
    with contextlib.suppress(TimeoutError, distributed.client.FuturesCancelledError):
        distributed.wait(endings, 1)
    client.cancel([*endings, *futures, *endpoints])
