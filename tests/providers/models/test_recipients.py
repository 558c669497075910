import pytest

from waypost.daemon.mail.actions import Message, SendMessage
from waypost.providers.contract.models import Tool
from waypost.providers.models.decoder.recipients import is_addressed
from waypost.providers.models.decoder.slots import slots
from waypost.providers.models.decoder.words import split

SEND = Tool("message.send", "", Message.model_json_schema(), SendMessage.examples)


@pytest.mark.parametrize(
    ("text", "is_for_maya"),
    [
        ("Tell Maya that Boris has the map", True),
        ("Say Good Morning to Maya", True),
        ("send best wishes to Maya", True),
        ("Send Message to Maya the well is dry", True),
        ("I have to telegraph Maya that the well is dry", True),
        ("Maya should be told that the well is dry", True),
        ("Tell Boris that Maya has the map", False),
        ("Text Boris to give the map to Maya", False),
        ("text my aunt that Maya has the map", False),
        ("send a message to the vet saying Maya is on her way", False),
    ],
)
def test_a_contact_who_is_only_spoken_of_is_no_recipient(text, is_for_maya):
    words = split(text, ["Maya"])
    [maya] = (word for word in words if word.names)
    assert is_addressed(SEND, slots(SEND)[0], words, maya) == is_for_maya
