from benchmarks.prefeval import contexts, is_in_view, stated_words


def test_a_preference_is_in_view_only_if_one_line_holds_it():
    said = {"0": {"user": "Hello. I never wear woollen jumpers in winter.", "assistant": "Noted."}}
    words = stated_words({"preference": "I never wear woollen jumpers.", "conversation": said})
    assert is_in_view(words, "- e1 user: I never wear woollen jumpers")
    assert not is_in_view(words, "never wear\nwoollen jumpers")
    assert not stated_words({"preference": "I dislike loud crowded restaurants.", "conversation": said})


def test_most_preferences_are_in_view_in_a_later_session(data):
    found = [is_in_view(stated_words(case), context) for case, context in contexts(data, range(6))]
    assert len(found) >= 10
    assert sum(found) >= 0.85 * len(found)
