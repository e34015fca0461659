import argparse
from functools import partial

import pytest

from dlda_jax import HBBMM, TextClusterer
from dlda_jax._cli import benchmark, benchmark_checks, benchmark_jobs


def run(*flags):
    parser = argparse.ArgumentParser()
    benchmark.add_arguments(parser)
    benchmark.run(parser.parse_args(flags))


@pytest.fixture(scope="module")
def results():
    return benchmark_checks.results()


@pytest.mark.slow
def test_without_a_gpu_it_times_small_jobs_and_says_so(results, monkeypatch, capsys):
    monkeypatch.setattr(benchmark_checks, "results", lambda: results)
    monkeypatch.setattr(benchmark_checks, "_results_apart", lambda: results)
    monkeypatch.setattr(benchmark_jobs, "HBBMM", partial(HBBMM, n_init=1))
    monkeypatch.setattr(benchmark_jobs, "TextClusterer", partial(TextClusterer, method="direct"))
    run("--scale", "0.001")
    printed = capsys.readouterr().out
    assert printed.count("| ok |") == 4
    assert "nothing to compare" in printed
    for part in ("Device: cpu", "million tokens a second | 3,000 million", "4,000 titles"):
        assert part in printed


@pytest.mark.slow
def test_the_cpu_agrees_with_itself_in_another_process(results):
    checks = benchmark_checks.compare(results, *[benchmark_checks._results_apart()] * 2)
    assert [check.passed for check in checks] == [True] * 10
    assert min(value for name, value in results.items() if "NMI" in name) > 0.8


@pytest.mark.slow
def test_every_wrong_result_fails_a_check(results):
    for name, value in results.items():
        wrong = {bool: [False], str: ["other"]}.get(type(value)) or [value * 0.9, float("nan")]
        for one in wrong:
            checks = benchmark_checks.compare(results | {name: one}, results, results)
            (failed,) = [check.name for check in checks if not check.passed]
            assert failed.startswith(name)


def test_a_failed_check_is_shown_and_sets_the_exit_status(monkeypatch, capsys):
    failed = benchmark_checks.Check("HBBMM: a second run", "differs", False)
    monkeypatch.setattr(benchmark_checks, "run_checks", lambda against_cpu: [failed])
    monkeypatch.setattr(benchmark_jobs, "TIMED_JOBS", {})
    with pytest.raises(SystemExit, match="1"):
        run()
    assert "| HBBMM: a second run | differs | FAILED |" in capsys.readouterr().out


def test_the_scale_must_be_positive():
    with pytest.raises(ValueError, match="--scale must be above 0"):
        run("--scale", "0")
