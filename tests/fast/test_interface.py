"""What a caller relies on besides the numbers: spaces, buffers, copies, ids and errors."""

import copy
import inspect
import multiprocessing
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics

from flightspec.reference import Flight4DEnv, Flight4DVectorEnv
from flightspec.reference.fast import batch, kernel
from flightspec.spec import InputError
from tests.fast.pairs import MODES, Pair, assert_same

NEW_ID = "flightspec/Flight4DVectorEnv-v0"


def started(num_envs=3, **options):
    env = Flight4DVectorEnv(num_envs, **options)
    env.reset(seed=0)
    return env


def arrays_in(value):
    if isinstance(value, np.ndarray) and value.dtype != object:
        yield value
    elif value is not None:
        for part in value.values() if isinstance(value, dict) else value:
            yield from arrays_in(part)


def test_it_takes_the_arguments_of_the_reference():
    ours = list(inspect.signature(Flight4DVectorEnv).parameters.values())
    assert ours[1:-2] == list(inspect.signature(Flight4DEnv).parameters.values())


@pytest.mark.parametrize("mode", AutoresetMode)
def test_spaces_and_metadata(mode):
    pair = Pair(3, mode, n_flights=4)
    spaces = [
        f"{kind}{name}_space" for kind in ("", "single_") for name in ("action", "observation")
    ]
    for name in (*spaces, "num_envs", "metadata", "autoreset_mode", "render_mode"):
        assert getattr(pair.fast, name) == getattr(pair.sync, name)
    assert "autoreset_mode" not in Flight4DEnv.metadata


def test_returned_arrays_belong_to_the_caller():
    env, twin = (started(autoreset_mode="SameStep", max_steps=2) for _ in range(2))
    calls = [
        lambda env: env.step([1, 2, 3]),
        lambda env: env.action_masks(),
        lambda env: env.reset(options={"reset_mask": np.array([True, False, False])}),
    ] * 4
    kept = []
    for call in calls:
        result = call(env)
        assert_same(result, call(twin))
        for array in arrays_in(result):
            assert array.flags.c_contiguous
            array.fill(1)
            kept.append(array)
    assert all((array == 1).all() for array in kept)
    assert not any(np.shares_memory(a, b) for k, a in enumerate(kept) for b in kept[:k])


def test_the_callers_arguments_are_left_alone():
    env, actions = started(max_steps=1), np.array([1, 2, 3])
    options = {"reset_mask": np.array([True, False, True])}
    env.step(actions)
    env.step(actions)
    env.reset(options=options)
    assert (actions.tolist(), list(options)) == ([1, 2, 3], ["reset_mask"])


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_carries_on_alone(clone):
    env = started(max_steps=3, threads=2)
    env.step([3, 5, 6])
    other = clone(env)
    assert_same(*([one.step([1, 0, 9]) for _ in range(9)] for one in (other, env)))
    assert len(kernel.run.signatures) == 1  # nothing was compiled anew


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_work_after_a_fork():
    env = started(threads=2)
    child = multiprocessing.get_context("fork").Process(target=env.step, args=([0, 0, 0],))
    child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0


@pytest.mark.parametrize("mode", MODES[:2])
def test_gymnasiums_wrappers(mode):
    pair = Pair(3, mode, max_steps=2)
    envs = [DictInfoToList(RecordEpisodeStatistics(env)) for env in (pair.fast, pair.sync)]
    for env in envs:
        env.reset(seed=0)
        for _ in range(7):
            env.step(np.array([1, 2, 3]))
    assert len(envs[0].env.return_queue) >= 6
    assert list(envs[0].env.return_queue) == pytest.approx(list(envs[1].env.return_queue))


def test_the_new_id():
    env = gymnasium.make_vec(NEW_ID, 4, n_flights=6, autoreset_mode="SameStep")
    assert (type(env), env.num_envs, env.n_flights) == (Flight4DVectorEnv, 4, 6)
    assert gymnasium.make_vec(env.spec).metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
    assert type(gymnasium.make(NEW_ID).unwrapped) is Flight4DEnv


@pytest.mark.parametrize(
    "name", ["flightspec/Flight4DEnv-v0", "Flight4DEnv-v0", "flightspec/FlightRouting-v0"]
)
def test_the_released_ids_still_give_a_sync_vector_env(name):
    assert type(gymnasium.make_vec(name, 2)) is SyncVectorEnv


@pytest.mark.parametrize(
    "actions",
    [
        (1, 2, 35),
        [1.0, 2.0, 35.0],
        [[1], [2], [35]],
        np.array([1, 2, 35], np.uint8),
        np.array([1, 2, 35], np.uint64),
        np.array([1, 2, 35], ">i8"),
        np.array([1, 0, 2, 0, 35], np.int32)[::2],
    ],
)
def test_forms_of_actions(actions):
    assert_same(started().step(actions), started().step(np.array([1, 2, 35])))


@pytest.mark.parametrize("seed", [np.int64(4), (4, 5, 6), range(4, 7), np.arange(4, 7)])
def test_forms_of_seeds(seed):
    assert_same(started().reset(seed=seed), started().reset(seed=4))


def test_the_action_of_a_lane_that_resets_is_ignored():
    env, twin = started(max_steps=1), started(max_steps=1)
    assert_same(env.step([0, 0, 0]), twin.step([0, 0, 0]))
    assert_same(env.step([-2, 99, np.nan]), twin.step([0, 0, 0]))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda env: env.step([0, 36, 0]), "from 0 to 35, but lane 1 has 36"),
        (lambda env: env.step([0, 0, -1]), "lane 2 has -1"),
        (lambda env: env.step([1.5, 0, 0]), "lane 0 has 1.5"),
        (lambda env: env.step([0, np.nan, 0]), "lane 1 has nan"),
        (lambda env: env.step(0), "each of the 3 lanes"),
        (lambda env: env.step([0, 0]), r"shape \(2,\)"),
        (lambda env: env.step([0, [0, 1], 0]), "each of the 3 lanes"),
        (lambda env: env.step([True, False, True]), "dtype bool"),
        (lambda env: env.step(None), "not None"),
        (lambda env: env.reset(seed=-1), "0 or more"),
        (lambda env: env.reset(seed=[1, 2, 1.5]), "not 1.5"),
        (lambda env: env.reset(seed=[1, 2]), "each of the 3 lanes, not 2"),
        (lambda env: env.reset(options={"mask": 1}), "'scenario', 'reset_mask' or both"),
        (lambda env: env.reset(options={"reset_mask": [0, 1, 2]}), "True or False"),
        (lambda env: env.reset(options={"reset_mask": [True]}), "each of the 3 lanes"),
        (lambda env: env.reset(options={"reset_mask": [False] * 3}), "at least one"),
        (lambda env: env.reset(seed=9, options={"scenario": []}), "n_flights=5 aircraft"),
        (lambda env: env.set_n_range(2, 6), "n_range must satisfy"),
        (lambda env: env.call("set_n_range", 0, 1), "n_range must be"),
        (lambda env: env.set_attr("n_flights", 9), "cannot change 'n_flights'"),
        (lambda env: env.set_attr("w_safe", [1, 2, -1]), "w_safe must be"),
        (lambda env: env.set_attr("w_safe", [1, 2]), "each of the 3 lanes"),
    ],
)
def test_a_wrong_call_is_explained_and_changes_nothing(call, words):
    env, twin = started(max_steps=2), started(max_steps=2)
    with pytest.raises(InputError, match=words):
        call(env)
    assert_same(*([one.step([1, 2, 3]) for _ in range(4)] for one in (env, twin)))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"num_envs": 0}, "num_envs must be a whole number from 1"),
        ({"num_envs": None}, "num_envs must be"),
        ({"num_envs": 10**12}, "num_envs must be"),
        ({"threads": 0}, "threads must be"),
        ({"autoreset_mode": "same"}, "'NextStep', 'SameStep', 'Disabled'"),
        ({"n_flights": 3, "n_range": (1, 4)}, "n_range must satisfy"),
        ({"render_mode": "human"}, "render_mode"),
    ],
)
def test_a_wrong_argument_is_explained(options, words):
    with pytest.raises(InputError, match=words):
        Flight4DVectorEnv(**options)


def test_the_default_range_may_wait_for_set_n_range_as_in_the_reference():
    env = Flight4DVectorEnv(2, n_flights=3)
    with pytest.raises(InputError, match=r"n_range=\(2, 4\) does not fit n_flights=3"):
        env.reset(seed=0)
    env.set_n_range(2, 3)
    assert_same(env.reset(seed=0), Flight4DVectorEnv(2, 3, (2, 3)).reset(seed=0))


def test_numba_must_be_switched_on(monkeypatch):
    monkeypatch.setattr("numba.config.DISABLE_JIT", True)
    with pytest.raises(InputError, match="Unset NUMBA_DISABLE_JIT"):
        batch.load_kernel.__wrapped__()


def test_an_unknown_attribute_gets_a_hint():
    with pytest.raises(AttributeError, match="Did you mean 'action_masks'"):
        started().call("action_mask")


def test_calls_that_need_a_reset():
    env = Flight4DVectorEnv(2, max_steps=1, autoreset_mode="Disabled")
    second = {"reset_mask": np.array([False, True])}
    for call in (env.action_masks, lambda: env.step([0, 0]), lambda: env.reset(options=second)):
        with pytest.raises(ResetNeeded):
            call()
    env.reset()
    env.step([0, 0])
    env.reset(options=second)
    with pytest.raises(ResetNeeded, match="lane 0 has ended"):
        env.step([0, 0])
