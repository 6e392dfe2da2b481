from benchmarks.replay.cache import LOOK_BACK, Cache, shared_prefix


def said(*texts):
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]


def marked(text):
    return [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]


def test_a_request_reads_the_entry_at_the_end_of_an_earlier_one():
    cache = Cache(LOOK_BACK)
    assert cache.send(said("a")) == []
    assert cache.send(said("a", "b", "c")) == said("a")


def test_a_shared_prefix_that_no_request_ended_or_marked_is_not_read():
    cache = Cache(LOOK_BACK)
    cache.send(said("a", "b", "c"))
    assert cache.send(said("a", "b", "d")) == []
    assert shared_prefix(said("a", "b", "d"), said("a", "b", "c")) == said("a", "b")


def test_a_mark_writes_an_entry_and_is_not_content():
    cache = Cache(LOOK_BACK)
    cache.send(said("a", marked("b"), "c"))
    assert cache.send(said("a", "b", "d")) == said("a", "b")


def test_an_entry_too_far_back_is_read_only_from_a_mark_or_where_there_is_no_limit():
    more = [str(number) for number in range(LOOK_BACK)]
    for look_back, first, read in ((LOOK_BACK, "a", 0), (LOOK_BACK, marked("a"), 1), (None, "a", 1)):
        cache = Cache(look_back)
        cache.send(said("a"))
        assert len(cache.send(said(first, *more))) == read


def test_an_entry_may_end_inside_a_message():
    cache = Cache(LOOK_BACK)
    cache.send(said("a"))
    assert cache.send(said([*marked("a"), {"type": "text", "text": "b"}])) == said(marked("a"))
