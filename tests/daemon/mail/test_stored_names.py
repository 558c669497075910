"""Names that are on users' disks."""

from dataclasses import fields

from waypost.daemon.mail.stored_facts import _STORED
from waypost.mesh import facts


def test_every_fact_has_a_stored_form_with_all_but_its_private_fields():
    kinds = {*facts.Fact.__subclasses__(), *facts.MailFact.__subclasses__()} - {facts.MailFact}
    assert {*_STORED} == kinds
    for kind, (_name, stored) in _STORED.items():
        public = [f.name for f in fields(kind) if f.name not in ("writes", "text", "data", "card")]
        assert stored.split() == public
