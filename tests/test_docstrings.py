import doctest

import pytest

import gntk_bench


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", gntk_bench.__all__)
def test_each_export_has_an_example_that_runs(name):
    text = getattr(gntk_bench, name).__doc__
    found = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, name, "", 0))
    assert (found.failed, found.attempted > 1) == (0, True)
