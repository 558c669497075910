"""Hubs on one network, joined by TCP. zeroconf is imported only if the URL asks for discovery."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .endpoint import Endpoint

if TYPE_CHECKING:
    from ..contract.links import Link, LinkContext


def check_url(url: str) -> None:
    Endpoint.parse(url)


def open_link(url: str, context: LinkContext) -> Link:
    from .link import LanLink

    return LanLink(Endpoint.parse(url))
