from tests.manual.pages import PAGES, ROOT, anchors, relative_links


def broken_links(page):
    for link in relative_links(page.read_text("utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target.read_text("utf-8"))):
            yield link


def test_every_link_leads_to_a_file_and_a_heading():
    found = [f"{page.relative_to(ROOT)}: {link}" for page in PAGES for link in broken_links(page)]
    assert found == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    (tmp_path / "other.md").write_text("## Lightning's `Trainer`\n\n```\n# comment\n```\n")
    good = ["other.md", "other.md#lightnings-trainer", "#top", "https://example.org/a.md"]
    bad = ["gone.md", "other.md#comment", "#bottom"]
    page = tmp_path / "page.md"
    page.write_text("# Top\n" + " ".join(f"[`text`]({link})" for link in good + bad))
    assert list(broken_links(page)) == bad
