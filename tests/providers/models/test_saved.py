import pytest

PREFIX = "Shared by all. " * 20, "\nThese tools. " * 40


@pytest.fixture
def wake(tiny_gguf, cache):
    from waypost.providers.models.decoder.llama import Llama

    def wake(prefix=PREFIX, model=tiny_gguf):
        """How many tokens a new process evaluates for the prefix, and what it then predicts."""
        llama = Llama(model)
        tokens = llama.begin(*prefix)
        return llama.evaluated, llama.after(tokens + llama.tokens(" hi")).tolist()

    return wake


def states(cache):
    return sorted(cache.glob("waypost/prefixes/*"))


def test_a_saved_prefix_gives_the_same_predictions_for_no_work(wake):
    work, prediction = wake()
    assert work > 800
    assert wake() == (0, prediction)


def test_other_tools_reuse_the_shared_part(wake):
    wake()
    assert wake((PREFIX[0], "\nOthers."))[0] == len("\nOthers.")


def test_no_request_reaches_the_disk(tiny_gguf, cache):
    from waypost.providers.models.decoder.llama import Llama

    saved = []
    for request in " my secret", " a different and longer one":
        llama = Llama(tiny_gguf)
        llama.after(llama.begin("Short.", "") + llama.tokens(request))
        llama.after(llama.begin(*PREFIX) + llama.tokens(request))
        saved.append([file.read_bytes() for file in states(cache)])
        for file in states(cache):
            file.unlink()
    assert saved[0] == saved[1] != []


def test_another_model_or_library_reads_the_prefix_afresh(wake, tiny_gguf, tmp_path, monkeypatch):
    work, _ = wake()
    (tmp_path / "other.gguf").write_bytes(tiny_gguf.read_bytes())
    assert wake(model=tmp_path / "other.gguf")[0] == work
    monkeypatch.setattr("llama_cpp.__version__", "99")
    assert wake()[0] == work


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-9], lambda b: b[:-9] + b"\x7f" * 9, lambda b: b""]
)
def test_a_damaged_state_is_replaced(wake, cache, damage):
    first = wake()
    for file in states(cache):
        file.write_bytes(damage(file.read_bytes()))
    assert wake() == first
    assert wake()[0] == 0


def test_a_cache_that_cannot_be_written_only_costs_time(wake, cache):
    cache.write_text("not a folder")
    assert wake() == wake()


def test_the_states_used_last_are_kept(wake, cache, monkeypatch):
    for number in range(6):
        wake(("", f"\nTools {number}. " * 40))
    assert len(states(cache)) == 4
    assert wake(("", "\nTools 5. " * 40))[0] == 0
    monkeypatch.setattr(
        "waypost.providers.models.decoder.saved.MAX_BYTES", states(cache)[0].stat().st_size
    )
    wake(("", "\nTools 6. " * 40))
    assert len(states(cache)) == 1


def test_a_slow_machine_gets_there_though_every_try_is_cut_short(wake, cache, monkeypatch):
    from waypost.providers.models.decoder import llama

    evaluate = llama.Llama._evaluate

    def until_stopped(self, *batch):
        if self.evaluated > llama.STEP_TOKENS:
            raise TimeoutError
        evaluate(self, *batch)

    monkeypatch.setattr(llama, "CHECKPOINT_S", 0)
    monkeypatch.setattr(llama.Llama, "_evaluate", until_stopped)
    long = "", "\nTools. " * 110
    for _ in range(3):
        with pytest.raises(TimeoutError):
            wake(long)
    assert 0 < wake(long)[0] < llama.STEP_TOKENS
    assert len(states(cache)) == 1


def test_what_was_foreseen_costs_nothing_and_a_wrong_guess_misleads_nothing(tiny_gguf, cache):
    from waypost.providers.models.decoder.llama import Llama

    plain, seer = Llama(tiny_gguf), Llama(tiny_gguf)
    context = plain.tokens(" one")
    seer.foresee(context, plain.tokens(" two three"))
    for text, work in ("", 0), (" two", 0), (" two six", 3), (" ten", 2):
        tokens, before = context + plain.tokens(text), seer.evaluated
        assert seer.after(tokens) == pytest.approx(plain.after(tokens), abs=0.05)
        assert seer.evaluated - before == work
