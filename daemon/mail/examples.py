"""Requests with their arguments, from which a small model learns the actions on mail."""

from ...providers.contract.models import Example

SENDING = (
    Example("Tell Ivo the bridge is out.", {"to": "Ivo", "text": "the bridge is out"}),
    Example("let rosa know that we got to camp", {"to": "rosa", "text": "we got to camp"}),
    Example(
        "Send a message to Amir saying I need more rope",
        {"to": "Amir", "text": "I need more rope"},
    ),
    Example("Ask Wen if the pump works", {"to": "Wen", "text": "if the pump works"}),
    Example(
        "Text Bea, all well here. Are you back on Friday?",
        {"to": "Bea", "text": "all well here. Are you back on Friday?"},
    ),
    Example("Say good night to Old Sam", {"to": "Old Sam", "text": "good night"}),
    Example(
        "Please write to Jonas and tell him to bring the saw at 6",
        {"to": "Jonas", "text": "bring the saw at 6"},
    ),
    Example(
        "Can you message Ines and remind her the vet comes today",
        {"to": "Ines", "text": "the vet comes today"},
    ),
    Example(
        "send Pavel a text asking where he left the keys",
        {"to": "Pavel", "text": "where he left the keys"},
    ),
    Example(
        "Message Farid I'll be home late tonight.",
        {"to": "Farid", "text": "I'll be home late tonight"},
    ),
    Example("tell Ivo to cancel the trip", {"to": "Ivo", "text": "cancel the trip"}),
    Example("Send a message to Greta", {"to": "Greta"}),
    Example("Remind Wen to shut the hatch", {"to": "Wen", "text": "shut the hatch"}),
    Example(
        "Send a message to Bea and ask her when the boat leaves",
        {"to": "Bea", "text": "when the boat leaves"},
    ),
    Example("inform Amir that the dam is full", {"to": "Amir", "text": "the dam is full"}),
    Example("Notify Ines the school is shut", {"to": "Ines", "text": "the school is shut"}),
    Example("warn Jonas that the ice is thin", {"to": "Jonas", "text": "the ice is thin"}),
    Example(
        "Write Pavel a short note that says all is packed",
        {"to": "Pavel", "text": "all is packed"},
    ),
    Example("send well done to Farid", {"to": "Farid", "text": "well done"}),
    Example("text see you soon to Rosa", {"to": "Rosa", "text": "see you soon"}),
    Example("Reply to Ivo with not today", {"to": "Ivo", "text": "not today"}),
    Example("create a new message for Wen: gone fishing", {"to": "Wen", "text": "gone fishing"}),
    Example("Send a text telling Bea the hens are in", {"to": "Bea", "text": "the hens are in"}),
    Example(
        "send message asking Amir who has the truck",
        {"to": "Amir", "text": "who has the truck"},
    ),
    Example("I want to wish Greta a safe trip", {"to": "Greta", "text": "a safe trip"}),
    Example(
        "could you message Rosa and let them know we are fine",
        {"to": "Rosa", "text": "we are fine"},
    ),
    Example("Ask Ines to fetch the post", {"to": "Ines", "text": "fetch the post"}),
    Example("text Jonas back and say on my way", {"to": "Jonas", "text": "on my way"}),
    Example(
        "please remind Pavel that the vote is tomorrow",
        {"to": "Pavel", "text": "the vote is tomorrow"},
    ),
)

CANCELLING = (
    Example("Cancel my message to Ivo", {"to": "Ivo"}),
    Example("don't send that text to rosa", {"to": "rosa"}),
    Example("Take back what I wrote to Amir", {"to": "Amir"}),
    Example("withdraw the last message", {}),
    Example("unsend the waiting mail to Wen", {"to": "Wen"}),
    Example("Delete the text I just sent Bea", {"to": "Bea"}),
)
