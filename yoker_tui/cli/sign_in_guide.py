"""Leads the user through a sign-in from the terminal, for `yoker login` and `yoker mcp login`."""

import asyncio
import contextlib
import textwrap
import threading

from yoker.errors import ValidationError
from yoker.login.browser import PASTE_ADDRESS, WRONG_PASTE, Deliver
from yoker.process.browser import open_browser
from yoker.record import Record
from yoker_tui.text import escape_controls


class TerminalGuide(Record):
    opens_browser: bool
    hint: str = PASTE_ADDRESS
    needs_paste: bool = False  # No browser will bring the answer.

    async def __call__(self, url: str, deliver: Deliver) -> None:
        print(
            escape_controls(f"Sign in at:\n\n{url}\n\n{textwrap.fill(self.hint, 79)}"), flush=True
        )
        if self.opens_browser:
            open_browser(url)
        lines = _lines_of_input()
        while line := await lines.get():
            if await deliver(line):
                return
            print(WRONG_PASTE, flush=True)
        if self.needs_paste:
            raise ValidationError("The input ended before a code was pasted. Use a terminal.")


def _lines_of_input() -> asyncio.Queue[str]:
    """Return a queue that gets each line of standard input, and "" at its end."""
    lines: asyncio.Queue[str] = asyncio.Queue()
    loop = asyncio.get_running_loop()

    def read() -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            # `sys.stdin` has a lock, which a thread must not hold while Python exits.
            with contextlib.suppress(OSError), open(0, "rb", 0, closefd=False) as stdin:
                for line in stdin:
                    loop.call_soon_threadsafe(lines.put_nowait, line.decode(errors="replace"))
            loop.call_soon_threadsafe(lines.put_nowait, "")

    threading.Thread(target=read, daemon=True).start()
    return lines
