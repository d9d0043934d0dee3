"""The test browser notices what the pages' tests rely on it to notice."""

from tests.support.browser import Browser


def test_a_fetch_a_dialog_and_an_error_do_not_go_unseen(tmp_path):
    page = tmp_path / "page.html"
    page.write_text("<p>Hi</p><img src=missing.png><script>alert('here'); undefinedName</script>")
    with Browser() as browser:
        browser.open(page)
        assert browser.texts("p") == ["Hi"]
        assert browser.fetched == [(tmp_path / "missing.png").as_uri()]
        assert "dialog: here" in browser.problems
        assert any("undefinedName" in problem for problem in browser.problems)
