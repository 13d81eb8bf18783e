from urllib.parse import urlsplit

import pytest

from tests.docs.pages import PAGES, ROOT, links


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files(page):
    paths = [parts.path for parts in map(urlsplit, links(page)) if not parts.scheme]
    assert [path for path in paths if not ((ROOT / page).parent / path).exists()] == []


def test_the_readme_lists_every_page():
    assert set(PAGES) - set(links("README.md")) == {"README.md"}
