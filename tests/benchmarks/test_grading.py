import subprocess
import time
from itertools import cycle

import psutil

from flightspec.conformance.envs.flight4d.competition import COMPETITION
from flightspec.conformance.grading import load_grades
from tests.grading.handing_in import COMMAND, policy, team, trace, write_folder, write_zip
from tests.grading.solution_bank import CHANGES, OTHER_DRAWS, changed, write_assignment
from tests.release import releases

# A cheap policy that flies most episodes to their end, so that few steps are saved.
CHEAP = """
threatened = np.flatnonzero(obs[10:65:13] > -1)
if len(threatened) < 2:
    return 0, None
lowest, *_, highest = threatened[np.argsort(obs[2:65:13][threatened], kind="stable")]
return next(a for a in (2 + 7 * highest, 1 + 7 * lowest, 0) if obs[a - 36]), None
"""


def grade(kind, folder, *options):
    """The results, the seconds taken, and the peak MiB of the grader with its workers."""
    out, started, peak = folder.with_name(f"{folder.name}-out"), time.perf_counter(), 0
    command = [*COMMAND, kind, folder, "--out", out, "--jobs", "2", *options]
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as grader:
        while grader.poll() is None:
            try:
                peak = max(peak, sum(p.memory_info().rss for p in (grader, *grader.children())))
            except psutil.Error:
                continue
            time.sleep(0.2)
    seconds = time.perf_counter() - started
    return load_grades(out / "gradebook.json").results, seconds, peak / 2**20


def test_30_agent_zips(benchmark, tmp_path):
    for number in range(30):
        manifest = f"team: Team {number}\npolicy_entry_point: policy:Policy"
        write_zip(tmp_path / "class" / f"{number}.zip", team(policy(CHEAP), manifest))
    results, seconds, _ = benchmark.pedantic(grade, ("agents", tmp_path / "class"))
    assert [(result.status, result.rank) for result in results] == [("graded", 1)] * 30
    assert results[0].figures.failed < 20
    benchmark.extra_info |= {"target": "40 s", "measured": f"{seconds:.1f} s"}


def test_120_environments_against_the_second_release(benchmark, tmp_path, shared):
    """A class made of the ladder, twelve times over. Both releases are installed."""
    reading = shared / "flight4d" / "candidates" / "page_reading.py"
    ladder = [reading, *sorted((shared / "grading" / "ladder").glob("*.py"))]
    for number, work in zip(range(120), cycle(ladder)):
        source = f"{work.read_text()}\n# {number}\n"
        write_folder(tmp_path / "class", {f"{work.stem}.{number}.py": source})

    def seconds_of(commit):
        flightspec, started = releases.install(tmp_path / commit, commit), time.perf_counter()
        assert flightspec(f"grade envs class --out {commit}/out --jobs 2", tmp_path).returncode == 0
        seconds = time.perf_counter() - started
        results = load_grades(tmp_path / commit / "out" / "gradebook.json").results
        assert [result.status for result in results] == ["graded"] * 120
        scores = {(result.submission.partition(".")[0], result.score) for result in results}
        assert (len(scores), ("page_reading", 100) in scores) == (len(ladder), True)
        return seconds

    ours, theirs = benchmark.pedantic(lambda: [*map(seconds_of, ("HEAD", releases.SECOND))])
    measured = f"{ours / theirs:.2f} of it, at {ours:.0f} s against {theirs:.0f} s"
    benchmark.extra_info |= {"target": "half", "measured": measured}


def grade_grid_worlds(folder, size, *changes):
    """A class of which half is right, and the rest has each fault that leaves the draws alone."""
    kinds = ("wrong prize", "wrong cost", "late limit", "wrong info", "open door", "no pit")
    works = [work for kind in kinds for work in ("right", kind)]
    for number, work in zip(range(size), cycle(works)):
        source = changed("grid", *CHANGES["grid"][work][2:], *changes)
        write_folder(folder / "class", {f"{work}.{number}.py": f"{source}\n# {number}\n"})
    results, seconds, mib = grade(
        "envs", folder / "class", "--rubric", write_assignment(folder, "grid")
    )
    assert len(results) == size
    for result in results:
        least, most = CHANGES["grid"][result.submission.partition(".")[0]][0]
        assert least <= result.score <= most, result.submission
    return seconds, mib


def test_120_grid_worlds_that_draw_as_the_solution_does(benchmark, tmp_path):
    _, few_mib = grade_grid_worlds(tmp_path / "few", 12)
    seconds, mib = benchmark.pedantic(grade_grid_worlds, (tmp_path / "many", 120))
    benchmark.extra_info |= {
        "target": "300 s, in flat memory",
        "measured": f"{seconds:.0f} s, in {mib:.0f} MiB against {few_mib:.0f} MiB for 12",
    }


def test_12_grid_worlds_that_draw_in_another_order(benchmark, tmp_path):
    seconds, mib = benchmark.pedantic(grade_grid_worlds, (tmp_path, 12, OTHER_DRAWS))
    benchmark.extra_info |= {"target": "none", "measured": f"{seconds:.0f} s, in {mib:.0f} MiB"}


def test_300_traces_against_30(benchmark, tmp_path):
    text = trace(COMPETITION.public_seeds())
    few, many = (
        write_folder(tmp_path / str(size), {f"{number}.csv": text for number in range(size)})
        for size in (30, 300)
    )
    _, few_seconds, few_mib = grade("agents", few)
    results, seconds, mib = benchmark.pedantic(grade, ("agents", many))
    assert [result.status for result in results] == ["graded"] * 300
    benchmark.extra_info |= {
        "target": "at most 11 times the time of 30, in flat memory",
        "measured": f"{seconds / few_seconds:.1f} times ({seconds:.0f} s against "
        f"{few_seconds:.1f} s), in {mib:.0f} MiB against {few_mib:.0f} MiB",
    }
