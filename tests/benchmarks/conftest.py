"""Print each benchmark's target beside what was measured."""


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.section("targets")
    for benchmark in config._benchmarksession.benchmarks:
        facts = "; ".join(f"{key}: {value}" for key, value in benchmark.extra_info.items())
        terminalreporter.write_line(f"{benchmark.name}: {facts}")
