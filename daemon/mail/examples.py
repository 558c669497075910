"""Requests with their arguments, from which a small model learns the actions on mail."""

import re

from ...providers.contract.models import Example

_ARGUMENT = re.compile(r"\[(\w+): (.+?)\]")


def _examples(order: list[str], *requests: str) -> tuple[Example, ...]:
    """Each argument is marked in its request as `[name: value]`. The model sees them in `order`."""
    examples = []
    for request in requests:
        marked = dict(_ARGUMENT.findall(request))
        args = {name: marked[name] for name in sorted(marked, key=order.index)}
        examples.append(Example(_ARGUMENT.sub(r"\2", request), args))
    return tuple(examples)


SENDING = _examples(
    ["to", "text"],
    "Tell [to: Ivo] [text: the bridge is out].",
    "let [to: rosa] know that [text: we got to camp]",
    "Send a message to [to: Amir] saying [text: I need more rope]",
    "Ask [to: Wen] [text: if the pump works]",
    "Text [to: Bea], [text: all well here. Are you back on Friday?]",
    "Say [text: good night] to [to: Old Sam]",
    "Please write to [to: Jonas] and tell him to [text: bring the saw at 6]",
    "Can you message [to: Ines] and remind her [text: the vet comes today]",
    "send [to: Pavel] a text asking [text: where he left the keys]",
    "Message [to: Farid] [text: I'll be home late tonight].",
    "tell [to: Ivo] to [text: cancel the trip]",
    "Send a message to [to: Greta]",
    "Remind [to: Wen] to [text: shut the hatch]",
    "Send a message to [to: Bea] and ask her [text: when the boat leaves]",
    "inform [to: Amir] that [text: the dam is full]",
    "Notify [to: Ines] [text: the school is shut]",
    "warn [to: Jonas] that [text: the ice is thin]",
    "Write [to: Pavel] a short note that says [text: all is packed]",
    "send [text: well done] to [to: Farid]",
    "text [text: see you soon] to [to: Rosa]",
    "Reply to [to: Ivo] with [text: not today]",
    "create a new message for [to: Wen]: [text: gone fishing]",
    "Send a text telling [to: Bea] [text: the hens are in]",
    "send message asking [to: Amir] [text: who has the truck]",
    "I want to wish [to: Greta] [text: a safe trip]",
    "could you message [to: Rosa] and let them know [text: we are fine]",
    "Ask [to: Ines] to [text: fetch the post]",
    "text [to: Jonas] back and say [text: on my way]",
    "please remind [to: Pavel] that [text: the vote is tomorrow]",
)

CANCELLING = _examples(
    ["to"],
    "Cancel my message to [to: Ivo]",
    "don't send that text to [to: rosa]",
    "Take back what I wrote to [to: Amir]",
    "withdraw the last message",
    "unsend the waiting mail to [to: Wen]",
    "Delete the text I just sent [to: Bea]",
)

REMINDING = _examples(
    ["text", "when"],
    "Remind me to [text: feed the goats] [when: at 7 pm].",
    "remind me [when: in 20 minutes] to [text: go to the well]",
    "Set a reminder for [when: Monday morning] to [text: call Ivo]",
    "[when: Tomorrow at noon] remind me about [text: the seed order]",
    "Remind me to [text: oil the chain]",
    "Can you remind me of [text: my shift at the clinic] [when: on June 3 at 9]?",
    "don't let me forget to [text: charge the radio] [when: tonight]",
    "Please create a reminder that [text: the rent is due] [when: next Friday]",
    "I need a reminder to [text: take 2 cans to the barn] [when: tomorrow]",
    "remind me of [text: the fire drill] [when: on saturday at 10 am]",
    "Remind me [when: today] to [text: text Bea the gate code]",
    "add a reminder about [text: the water filter]",
    "remind me to [text: cancel the hay for Rosa] [when: this afternoon at 2:15]",
    "Remind me of [text: a meeting at the hall] [when: in three weeks].",
    "help me remember to [text: drain the pipes] [when: before dark]",
    "I would like to be reminded [when: at 6] to [text: milk the cow]",
    "make a reminder for me to [text: sharpen the axe] [when: on the 14th]",
    "set up a new reminder: [text: market day], [when: every Tuesday]",
    "Remind me to [text: move the sheep] [when: this Sunday evening at 5 pm]",
    "remind me [when: tomorrow morning at 6 am] to [text: light the stove]",
    "Remind me to [text: wash the panels] [when: this weekend]",
    "remind me to [text: order feed] [when: next month]",
    "remind me to [text: test the alarm] [when: every day at 9]",
    "Remind me to [text: ring the mill] [when: at 3 pm on Thursday]",
    "remind me to [text: bar the door] [when: tonight at 10]",
    "Remind me to [text: post the forms] [when: by Wednesday night]",
    "remind me about [text: the loan] [when: next week]",
)
