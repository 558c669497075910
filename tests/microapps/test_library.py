import pytest

from tests.microapps.helpers import LIBRARY, parse
from waypost.microapps import from_data, run_tests, to_yaml
from waypost.microapps.manifest.model import Fixtures


@pytest.mark.parametrize("name", LIBRARY)
def test_it_passes_its_own_fixtures(name):
    app = parse(LIBRARY[name])
    assert app.manifest.name == name
    assert set(run_tests(app).values()) == {""}


@pytest.mark.parametrize("name", LIBRARY)
def test_its_canonical_forms_mean_the_same(name):
    manifest = parse(LIBRARY[name]).manifest
    assert from_data(manifest.to_data()).manifest == parse(to_yaml(manifest)).manifest == manifest
    without_fixtures = manifest.model_copy(update={"fixtures": Fixtures()})
    assert parse(to_yaml(without_fixtures)).manifest.hash == manifest.hash
