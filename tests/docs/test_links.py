from urllib.parse import unquote, urlsplit

import pytest

from tests.docs import manual


@pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in map(urlsplit, manual.links(page)):
        if not link.scheme:
            target = page.parent / unquote(link.path) if link.path else page
            assert target.exists(), link.path
            assert not link.fragment or link.fragment in manual.anchors(target), link.geturl()
