import copy
import sys

import gymnasium
import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

from flightspec.reference import CollisionCourseSimulator, Flight, Flight4DEnv
from flightspec.spec import InputError


def leaving():
    """One aircraft, which is outside after three ticks."""
    sim = CollisionCourseSimulator(1, 0, init_flights=False)
    sim.flights = [Flight(0, 500, 290, 7500, 0)]
    return sim


def test_a_film_runs_until_all_have_left_and_disturbs_nothing(tmp_path):
    sim = leaving()
    sim.animate(tmp_path / "new" / "film.mp4")
    sim.animate(str(tmp_path / "film.GIF"))
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "new" / "film.mp4")[0] == 4
    with Image.open(tmp_path / "film.GIF") as film:
        assert film.n_frames == 4
    assert sim.flights[0].get_5_tuple() == leaving().flights[0].get_5_tuple()


def test_rendering_shows_each_step_and_changes_none():
    env = gymnasium.make("flightspec/Flight4DEnv-v0", render_mode="rgb_array").unwrapped
    env.reset(seed=43)
    twin, first = copy.deepcopy(env), env.render()
    assert (first.shape, first.dtype) == ((512, 512, 3), np.uint8)
    assert np.array_equal(env.step(4)[0], twin.step(4)[0])
    assert not np.array_equal(env.render(), first)


def test_wrong_calls(tmp_path):
    assert Flight4DEnv().render() is None
    with pytest.raises(InputError, match="rgb_array"):
        Flight4DEnv(render_mode="human")
    with pytest.raises(InputError, match=r"\.mp4 or a \.gif"):
        leaving().animate(tmp_path / "film.avi")


@pytest.mark.parametrize("module", ["matplotlib.figure", "imageio_ffmpeg"])
def test_a_missing_library_names_the_install_command(module, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=r'pip install "\.\[animation\]"'):
        leaving().animate(tmp_path / "film.mp4")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_record_video(tmp_path):
    env = Flight4DEnv(max_steps=3, render_mode="rgb_array")
    with gymnasium.wrappers.RecordVideo(env, str(tmp_path / "videos")) as filmed:
        filmed.reset(seed=43)
        for _ in range(3):
            filmed.step(0)
    (video,) = (tmp_path / "videos").glob("*.mp4")
    assert imageio_ffmpeg.count_frames_and_secs(video)[0] == 4
