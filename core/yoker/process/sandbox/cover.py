"""The program that covers many files with one, in a mount namespace that bubblewrap has built.

This runs as a script with only the standard library. Its arguments are the namespace's file and
the cover's path in there. It reads the paths to cover from its input, each ended by a NUL.
"""

import ctypes
import errno
import fcntl
import os
import sys

NS_GET_USERNS = 0xB701
MS_BIND = 4096


def main() -> None:
    namespace = os.open(sys.argv[1], os.O_RDONLY)
    cover = os.fsencode(sys.argv[2])
    paths = sys.stdin.buffer.read().split(b"\0")[:-1]
    libc = ctypes.CDLL(None, use_errno=True)
    # The right to mount comes with the user namespace that owns the mounts.
    for descriptor in (fcntl.ioctl(namespace, NS_GET_USERNS), namespace):
        if libc.setns(descriptor, 0):
            sys.exit(f"its mounts cannot be joined: {os.strerror(ctypes.get_errno())}")
    os.stat(cover)
    for path in paths:
        # The new mount is read-only, as the cover's own is. A file that has gone needs none.
        has_failed = libc.mount(cover, path, None, ctypes.c_ulong(MS_BIND), None)
        if has_failed and ctypes.get_errno() != errno.ENOENT:
            sys.exit(f"{os.fsdecode(path)} cannot be hidden: {os.strerror(ctypes.get_errno())}")


if __name__ == "__main__":
    main()
