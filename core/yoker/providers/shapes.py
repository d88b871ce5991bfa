"""A server's values, before they reach a message. A log that held the wrong type would not load."""

MAX_COUNT = 2**53


def text_of(value: object) -> str:
    """Anything but a string or nothing raises, which makes the answer a garbled one."""
    text = value or ""
    if not isinstance(text, str):
        raise TypeError("a string was expected")
    return text


def count_of(value: object) -> int:
    """0 for what is no count: a figure is not worth failing a reply for."""
    if isinstance(value, str) and value.isdecimal():
        value = float(value)
    return int(value) if isinstance(value, int | float) and 0 <= value < MAX_COUNT else 0
