"""A view as a 1-bit picture. It has no buttons, and says so when there is more than fits."""

import io
from bisect import bisect
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import accumulate

from PIL import Image, ImageDraw, ImageFont

from ..view import Node, View
from ..wording import one_line
from . import geometry

SIZE = (400, 300)
"""The common 4.2-inch panel."""
_BLACK, _WHITE = 0, 1
_MARGIN, _BODY, _TITLE, _METRIC = 6, 13, 17, 30
_MAX_LINES = 3
"""For one item, so that a long one leaves room for the others."""


@cache
def _font(size: int, bold: bool) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    try:
        return ImageFont.truetype(f"DejaVuSans{'-Bold' * bold}.ttf", size)
    except OSError:  # Pillow's own font has little beyond ASCII.
        return ImageFont.load_default(size)


@lru_cache(4096)
def _advance(letter: str, size: int, bold: bool) -> float:
    return _font(size, bold).getlength(letter, "1")


@cache
def _glyph(letter: str, size: int, bold: bool) -> tuple[int, int, Image.Image]:
    font = _font(size, bold)
    left, top, right, bottom = map(int, font.getbbox(letter, "1"))
    dots = Image.new("1", (right - left, bottom - top))
    ImageDraw.Draw(dots).text((-left, -top), letter, 1, font)
    return left, top, dots


def _length(text: str, size: int, bold: bool) -> float:
    """Laying out each candidate line took half the time. Kerning only makes it shorter."""
    return sum(_advance(letter, size, bold) for letter in text)


def png(view: View, size: tuple[int, int] = SIZE) -> bytes:
    sheet = _Sheet(size)
    sheet.text(view.title, _TITLE, bold=True, lines=1)
    sheet.pen.line([0, sheet.y + 1, size[0], sheet.y + 1], _BLACK, 2)
    sheet.y += 6
    try:
        for node in sorted(view.nodes(), key=lambda node: not node.level):
            sheet.node(node)
    except _Full:
        sheet.pen.text(
            (size[0] - _MARGIN, size[1] - 2), "more…", _BLACK, _font(11, True), anchor="rd"
        )
    picture = io.BytesIO()
    sheet.image.save(picture, "PNG")
    return picture.getvalue()


class _Full(Exception):
    pass


class _Sheet:
    def __init__(self, size: tuple[int, int]) -> None:
        self.image = Image.new("1", size, _WHITE)
        self.pen = ImageDraw.Draw(self.image)
        self.width = size[0] - 2 * _MARGIN
        self.y = 2

    def node(self, node: Node) -> None:
        if not (node.text or node.items or node.pixels or node.notice or node.children):
            return
        if node.type == "metric" and node.text:
            self._metric(node)
            return
        self.text(node.label, bold=True)
        self._picture(node)
        self.text(node.text, bold=bool(node.level), lines=8, inverse=node.level == "danger")
        if node.columns and node.items:
            self._table(node)
        elif node.type not in ("chart", "map"):
            for item in node.items:
                self._item(item.done, ": ".join(filter(None, item.cells)))
        self.text(node.notice)
        self.y += 5

    def text(
        self,
        text: str,
        size: int = _BODY,
        *,
        bold: bool = False,
        lines: int = _MAX_LINES,
        indent: int = 0,
        inverse: bool = False,
    ) -> None:
        for line in self._wrap(text, size, bold, self.width - indent, lines):
            top = self._room(size + 4)
            if inverse:
                self.pen.rectangle([0, top, self.image.width, self.y], _BLACK)
            ink = _WHITE if inverse else _BLACK
            self._write(indent, top, line, size, bold, ink)

    def _write(self, x: float, y: int, text: str, size: int, bold: bool, ink: int = _BLACK) -> None:
        """Rasterising takes most of a view's time, and ASCII letters look the same in any word."""
        x += _MARGIN
        if not text.isascii():
            self.pen.text((x, y), text, ink, _font(size, bold))
            return
        for letter in text:
            left, top, dots = _glyph(letter, size, bold)
            self.pen.bitmap((round(x) + left, y + top), dots, ink)
            x += _advance(letter, size, bold)

    def _room(self, height: int) -> int:
        """Takes a strip of the sheet, and gives its top."""
        if self.y + height > self.image.height - 13 and self.y > 2:
            raise _Full
        self.y += height
        return self.y - height

    def _wrap(self, text: str, size: int, bold: bool, width: float, lines: int) -> Iterator[str]:
        rest = one_line(text)
        while rest and (lines := lines - 1) >= 0:
            if lines == 0:
                yield self._cut(rest, size, bold, width)
                return
            fits = self._fits(rest, size, bold, width)
            end = fits if fits == len(rest) else max(rest.rfind(" ", 0, fits + 1), 0) or fits
            yield rest[:end]
            rest = rest[end:].lstrip()

    def _fits(self, text: str, size: int, bold: bool, width: float) -> int:
        """How many characters do, and at least one."""
        ends = accumulate(_advance(letter, size, bold) for letter in text[: int(width) // 2])
        return max(1, bisect(list(ends), width))

    def _cut(self, text: str, size: int, bold: bool, width: float) -> str:
        if self._fits(text, size, bold, width) >= len(text):
            return text
        return text[: self._fits(text, size, bold, width - size)] + "…"

    def _cell(self, x: float, y: int, text: str, width: float, bold: bool = False) -> None:
        shown = self._cut(one_line(text), _BODY, bold, width)
        self._write(x, y, shown, _BODY, bold)

    def _metric(self, node: Node) -> None:
        top, left = self._room(_METRIC + 6), self.width * 0.35 * bool(node.label or node.notice)
        self._cell(0, top + (3 if node.notice else 11), node.label, left - 4, bold=True)
        self._cell(0, top + 18, node.notice, left - 4)
        value = self._cut(one_line(node.text), _METRIC, True, self.width - left)
        self._write(left, top, value, _METRIC, True)

    def _item(self, done: bool | None, text: str) -> None:
        top = self.y
        self.text(text, indent=0 if done is None else 18)
        if done is not None:
            box = [_MARGIN, top + 3, _MARGIN + 10, top + 13]
            self.pen.rectangle(box, _BLACK if done else _WHITE, _BLACK)

    def _table(self, node: Node) -> None:
        rows = [node.columns, *(item.cells for item in node.items[: self.image.height // _BODY])]
        wanted = [
            max(_length(one_line(cell[:80]), _BODY, n == 0) + 8 for n, cell in enumerate(column))
            for column in zip(*rows, strict=True)
        ]
        if sum(wanted[:-1]) + min(wanted[-1], 80) > self.width:  # As prose, it loses less.
            for row in rows[1:]:
                self.text(" | ".join(filter(None, row)))
                self.pen.line([_MARGIN, self.y + 1, _MARGIN + self.width, self.y + 1], _BLACK)
                self.y += 3
            return
        wanted[-1] = self.width - sum(wanted[:-1]) + 4
        for n, row in enumerate(rows):
            top = self._room(_BODY + 4)
            for column, cell in enumerate(row):
                self._cell(sum(wanted[:column]), top, cell, wanted[column] - 4, bold=n == 0)

    def _bar(self, left: float, top: float, share: float) -> None:
        right = _MARGIN + self.width
        self.pen.rectangle([left, top + 3, right, top + 13], _WHITE, _BLACK)
        self.pen.rectangle([left, top + 3, left + (right - left) * share, top + 13], _BLACK)

    def _picture(self, node: Node) -> None:
        if node.fraction is not None:
            self._bar(_MARGIN, self._room(16), node.fraction)
        elif node.pixels:
            dots = Image.new("1", (len(node.pixels[0]), len(node.pixels)))
            dots.putdata([int(dot != "#") for dot in "".join(node.pixels)])
            scale = 64 // max(dots.size)
            dots = dots.resize((dots.width * scale, dots.height * scale))
            self.image.paste(dots, (_MARGIN, self._room(dots.height + 2)))
        elif node.is_line_chart:
            top = self._room(62) + 3
            points = [(_MARGIN + x, top + y) for x, y in geometry.line(node.items, self.width, 54)]
            self.pen.line(points, _BLACK, 2)
            self.pen.circle(points[-1], 3, _BLACK)
        elif node.type == "chart" and node.items:
            for item, share in zip(node.items, geometry.bars(node.items), strict=True):
                top = self._room(_BODY + 4)
                self._cell(0, top, item.cells[0], self.width * 0.38)
                self._cell(self.width * 0.4, top, item.cells[1], self.width * 0.14)
                self._bar(self.width * 0.56, top, share)
        elif node.type == "map" and node.items:
            self._map(node)

    def _map(self, node: Node) -> None:
        top = self._room(114)
        self.pen.rectangle([_MARGIN, top, _MARGIN + self.width, top + 110], _WHITE, _BLACK)
        self._cell(4, top + 2, "N", 20, bold=True)
        spots = geometry.pins(node, self.width - 60, 86)
        origin, *pins = [(_MARGIN + 30 + x, top + 12 + y) for x, y in spots]
        self.pen.text(origin, "+", _BLACK, _font(_TITLE, False), anchor="mm")
        for n, centre in enumerate(pins, 1):
            self.pen.circle(centre, 8, _BLACK)
            self.pen.text(centre, str(n), _WHITE, _font(11, True), anchor="mm")
        for n, item in enumerate(node.items, 1):
            self.text(f"{n}. {': '.join(item.cells)}")
