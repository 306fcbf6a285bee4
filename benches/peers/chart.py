"""The README's chart: a bar for each speed-up."""

from html import escape

LABEL, UNIT, ROW = 310, 130, 26


def bars(title: str, speed_ups: dict[str, float]) -> str:
    width, height = LABEL + UNIT * max(1.0, *speed_ups.values()) + 50, ROW * (len(speed_ups) + 2)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="20" font-weight="bold">{escape(title)}</text>',
    ]
    for row, (label, ratio) in enumerate(speed_ups.items(), 1):
        y, length = ROW * row + 8, UNIT * ratio
        parts += [
            f'<text x="{LABEL - 8}" y="{y + 14}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{LABEL}" y="{y}" width="{length:.0f}" height="18" fill="#0072b2"/>',
            f'<text x="{LABEL + length + 6:.0f}" y="{y + 14}">{ratio:.1f}×</text>',
        ]
    line = (
        f'<path d="M{LABEL + UNIT} {ROW + 4}V{height - 22}" stroke="black" stroke-dasharray="3"/>'
    )
    mark = f'<text x="{LABEL + UNIT}" y="{height - 8}" text-anchor="middle">NumPy</text>'
    return "\n".join([*parts, line, mark, "</svg>\n"])
