import pytest

from tests.microapps.helpers import LIBRARY, parse
from waypost.microapps import from_data, run_tests, to_yaml


@pytest.mark.parametrize("name", LIBRARY)
def test_it_passes_its_own_fixtures(name):
    app = parse(LIBRARY[name])
    assert app.manifest.name == name
    assert set(run_tests(app).values()) == {""}


@pytest.mark.parametrize("name", LIBRARY)
def test_its_canonical_forms_mean_the_same(name):
    manifest = parse(LIBRARY[name]).manifest
    assert from_data(manifest.to_data()).manifest == parse(to_yaml(manifest)).manifest == manifest
    assert parse(to_yaml(manifest, fixtures=False)).manifest.hash == manifest.hash
