"""A quick slice of the differential fuzzer, and proof that it sees faults."""

from pathlib import Path

from support import run_python

FUZZER = Path(__file__).parents[1] / "differential"


def test_hasten_agrees_with_scikit_learn_on_awkward_cases():
    assert "the same answers" in run_python(FUZZER / "run.py", "--cases", 756).stdout


def test_planted_faults_are_reported():
    code = f"""
        import os, sys
        sys.path.insert(0, {str(FUZZER)!r})
        import run
        from hasten import native

        def overwrite(X, result):
            X[...] = 0
            return result

        scale = native.scale
        sys.argv[1:] = "--cases", "12", "StandardScaler"
        for fault in (
            lambda X, result: result * (1 + 1e-7),
            lambda X, result: result.astype("f4"),
            overwrite,
            lambda X, result: os.kill(os.getpid(), 9),
        ):
            native.scale = lambda X, **options: fault(X, scale(X, **options))
            assert not run.main()
    """
    report = run_python(code=code).stdout
    for kind in ("transform: result", "type of result", "changes its input", "crashes"):
        assert kind in report
