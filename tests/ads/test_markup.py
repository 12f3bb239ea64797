import html

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobads.ads.markup import convert_to_plain_text


@pytest.mark.parametrize(
    ("markup", "expected_text"),
    [
        ("<ul><li>one</li><LI class='x'>two</ul><script>x<1</script><!-- c -->", "one two"),
        ("&lt;p&gt;R&amp;amp;D&nbsp;lab&lt;/p&gt;", "R&D lab"),
        ("İ 😀 one<br>two<BR/>three<p>four", "İ 😀 one two three four"),
        ("<div><ul><li><strong>Cut off", "Cut off"),
        ('<!DOCTYPE html><style>p > b {}</style><td nowrap>a</td><a href="x>y">b</a>', "a b"),
        ("a<!--[if mso]><xml><w:View>Normal</w:View></xml><![endif]--><o:p>b</o:p>", "a b"),
        (
            "<p>Write <script> tags,</p><p>if a <b then <i>stop</i></p>",
            "Write <script> tags, if a <b then stop",
        ),
        ("<p>Knows &lt;script&gt; and &lt;div&gt; tags</p>", "Knows <script> and <div> tags"),
        ("End it with </script> here", "End it with here"),
        ("<job-card>Tiler</job-card>", "Tiler"),
        (" a\0b\u2028c\xa0 d ", "a b c d"),
    ],
)
def test_markup_is_removed(markup, expected_text):
    assert convert_to_plain_text(markup) == expected_text


@pytest.mark.parametrize(
    "text",
    [
        "List<String>, <5 years, sales&regional &notes; <a@b.org>",
        "pay <a year and bonus> here",
        "Edit <script> and <style> elements, then test them",
        "Open a <!-- comment and keep reading",
        "Knows the <table> and <div> elements",
        "if a<b and x=1 or c>d",
        "Grades <b or > d, and x <y",
        "See <https://example.org/?a=1>, </ 3 and <?",
    ],
)
def test_text_that_resembles_markup_is_kept(text):
    assert convert_to_plain_text(text) == text


@given(st.lists(st.text("abé😀İ\ud800 <&;!-'\"=/", max_size=12)))
def test_escaped_text_in_paragraphs_round_trips(texts):
    markup = "".join(f"<p class='x'>{html.escape(text)}</p>" for text in texts)
    assert convert_to_plain_text(markup) == " ".join(" ".join(texts).split())
