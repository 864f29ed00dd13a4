import threading

import pytest
from support import run_python, table

import hasten

DEFAULTS = {
    "device": "auto",
    "threads": None,
    "fallback": "allow",
    "progress": False,
    "forest_bins": None,
    "timeout": 1800,
}


def test_contexts_nest_and_end():
    assert hasten.get_config() == DEFAULTS
    with hasten.config_context(threads=4, fallback="warn"):
        with pytest.raises(KeyError), hasten.config_context(threads=None):
            assert hasten.get_config() == DEFAULTS | {"fallback": "warn"}
            raise KeyError
        hasten.set_config(progress=True)
        assert hasten.get_config() == {
            "device": "auto",
            "threads": 4,
            "fallback": "warn",
            "progress": True,
            "forest_bins": None,
            "timeout": 1800,
        }
    assert hasten.get_config() == DEFAULTS


def test_other_threads_see_set_config_but_no_context():
    seen = []
    hasten.set_config(threads=3)
    with hasten.config_context(fallback="error"):
        thread = threading.Thread(target=lambda: seen.append(hasten.get_config()))
        thread.start()
        thread.join()
    assert seen == [DEFAULTS | {"threads": 3}]


@pytest.mark.parametrize(
    "setting",
    [
        {"device": "gpu"},
        {"threads": 0},
        {"threads": 1.5},
        {"fallback": "no"},
        {"progress": "x"},
        {"forest_bins": 1},
        {"forest_bins": True},
        {"timeout": 0},
        {"timeout": "soon"},
    ],
)
def test_a_bad_setting_changes_nothing(setting):
    with pytest.raises(ValueError, match=f"{next(iter(setting))} must be"):
        hasten.set_config(**{"threads": 2} | setting)
    with pytest.raises(TypeError, match="unknown setting 'thread'"):
        hasten.set_config(thread=2)
    assert hasten.get_config() == DEFAULTS


def test_the_environment_sets_the_defaults():
    code = "import hasten; print(list(hasten.get_config().values()))"
    env = {
        "HASTEN_DEVICE": "cuda:1",
        "HASTEN_THREADS": "3",
        "HASTEN_FALLBACK": "warn",
        "HASTEN_PROGRESS": "1",
        "HASTEN_FOREST_BINS": "64",
        "HASTEN_TIMEOUT": "2.5",
    }
    assert run_python(code=code, env=env).stdout.strip() == "['cuda:1', 3, 'warn', True, 64, 2.5]"
    assert (
        "HASTEN_THREADS must be"
        in run_python(code=code, env={"HASTEN_THREADS": "many"}, check=False).stderr
    )


@pytest.mark.parametrize("device", ["cuda:99", "sycl:99"])
def test_a_missing_device_lists_the_usable_ones(device):
    assert hasten.devices()[0] == "cpu"
    with hasten.config_context(device=device), pytest.raises(hasten.native.DeviceError) as caught:
        hasten.cluster.KMeans(2).fit(table(9, 2))
    assert device in str(caught.value)
    assert str(caught.value).endswith(", ".join(hasten.devices()))


def test_an_instruction_set_can_be_forced():
    code = "import hasten.native as n; n.summarize([[1]]); print(n.instruction_set())"
    for name in hasten.native.instruction_sets():
        assert run_python(code=code, env={"HASTEN_ISA": name}).stdout.strip() == name
    assert "runs only: " in run_python(code=code, env={"HASTEN_ISA": "mmx"}, check=False).stderr
