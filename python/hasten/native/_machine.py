from hasten import _core


def instruction_set() -> str:
    """The one that the CPU's kernels use."""
    return _core.instruction_set()


def instruction_sets() -> list[str]:
    """All that this build has and this CPU can run."""
    return _core.instruction_sets()
