from waypost.tools.bench.cloudy_week import Week


def test_budgets_keep_a_hubs_mail_alive_where_it_dies_without_them(tmp_path):
    kept, lost = Week(tmp_path, budgets=True).run(), Week(tmp_path, budgets=False).run()
    assert (kept.dark_h, kept.prompt_letters, kept.help_called) == (0, kept.letters, True)
    assert list(dict.fromkeys(kept.pauses)) == ["model", "background", "relay"]
    assert lost.dark_h > 0
    assert lost.prompt_letters < lost.letters
    assert not lost.help_called
