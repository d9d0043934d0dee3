"""A list of pieces told by how it differs from the one before, so that an export grows in step with its chat.

Each part is a piece's index, or `[start, stop]` for that slice of the list before.
"""

from collections.abc import Sequence

Part = int | list[int]


def difference(before: Sequence[int], now: Sequence[int]) -> list[Part]:
    places = {piece: place for place, piece in reversed(list(enumerate(before)))}
    parts: list[Part] = []
    for piece in now:
        last = parts[-1] if parts else None
        if isinstance(last, list) and last[1] < len(before) and before[last[1]] == piece:
            last[1] += 1
        else:
            parts.append([places[piece], places[piece] + 1] if piece in places else piece)
    return parts


def expand(before: list[int], parts: object, pieces: int, most: int) -> list[int]:
    """The list again, of at most `most` indexes below `pieces`. Raises ValueError if it is not so."""
    if not isinstance(parts, list):
        raise ValueError("its pieces are not a list")
    now: list[int] = []
    for part in parts:
        match part:
            case int() if 0 <= part < pieces:
                now.append(part)
            case [int(start), int(stop)] if 0 <= start < stop <= len(before):
                now += before[start:stop]
            case _:
                raise ValueError("it names a piece that is not in the file")
        if len(now) > most:
            raise ValueError(f"it is over the limit of {most:,} pieces")
    return now
