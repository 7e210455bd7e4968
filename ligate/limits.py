"""The largest input that Ligate takes. A long full-text article has 200,000 characters."""

#: Characters in a document, in a mention, and in a line or a whole file of JSON.
DOCUMENT, MENTION, RECORD = 5_000_000, 2_000, 200_000_000
#: How many times its size a compressed file may unpack to, once that is past `SMALL` bytes.
EXPANSION, SMALL = 200, 50_000_000


def is_bomb(packed: int, unpacked: int) -> bool:
    return unpacked > max(SMALL, EXPANSION * packed)


BOMB = (
    f"this file unpacks to more than {EXPANSION} times its size",
    "If it is real, unpack it first.",
)
