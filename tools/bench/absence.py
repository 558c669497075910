"""What a town pays for mail to someone who is away, and how soon they get it on coming back."""

from . import Bench, Figure
from .town import absent, coming_back, in_every_setting


async def measure(bench: Bench) -> list[Figure]:
    return in_every_setting(bench, absent, coming_back)
