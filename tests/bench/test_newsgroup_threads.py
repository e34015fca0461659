import importlib
from pathlib import Path


def test_no_thread_gives_both_a_subject_and_a_body(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).resolve().parents[2])
    split_threads = importlib.import_module("bench.data.newsgroups").split_threads
    threads = [thread for thread in range(8) for _ in range(2)]
    posts = [
        f"From: x\nSubject: {'Re: ' * (row % 2)}t{thread}\n\nbody"
        for row, thread in enumerate(threads)
    ]
    bodies = [f"t{thread} " * 60 for thread in threads]
    texts, labels, auxiliary = split_threads(posts, bodies, [thread // 4 for thread in threads])
    assert labels.tolist() == [int(text[1:]) // 4 for text in texts] == [0, 0, 1, 1]
    assert len(auxiliary) == 8
    assert not set(texts) & {body.split()[0] for body in auxiliary}
