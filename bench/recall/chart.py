"""Draw recall@10 as bars, in an SVG file."""

from collections.abc import Mapping
from html import escape
from pathlib import Path

WIDTH, LEFT, ROW = 640, 130, 26
PIXELS_A_POINT = 4.6
COLOURS = {"Teamlore best": "#1f5fa8", "Teamlore fast": "#6ea3dc"}
PEER_COLOUR = "#a3a9b1"


def draw(file: Path, groups: Mapping[str, Mapping[str, float]]) -> None:
    """Each group is a title and each system's figure, from 0 to 100."""
    shapes, top = [], 8
    for title, figures in groups.items():
        shapes.append(_text(12, top + 18, title, 'font-weight="bold"'))
        for name, figure in sorted(figures.items(), key=lambda pair: -pair[1]):
            top += ROW
            length, colour = round(figure * PIXELS_A_POINT), COLOURS.get(name, PEER_COLOUR)
            shapes += [
                _text(LEFT - 8, top + 16, name, 'text-anchor="end"'),
                f'<rect x="{LEFT}" y="{top + 2}" width="{length}" height="19" fill="{colour}"/>',
                _text(LEFT + length + 6, top + 16, f"{figure:.1f}"),
            ]
        top += ROW + 10
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{top}" '
        'font-family="sans-serif" font-size="13" fill="#1d2228">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        *shapes,
        "</svg>",
    ]
    file.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _text(x: int, y: int, words: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}" {attributes}>{escape(words)}</text>'
