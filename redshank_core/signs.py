"""What a content pattern is a sign of: the bits of `src_signs` and `dst_signs`.

Detections read signs and not ids, so a user's pattern needs no code. They are stored: never renumber.
"""

from enum import IntFlag


class Sign(IntFlag):
    EXPLOIT = 1 << 0  # of a kind that has no sign of its own
    COMMAND_INJECTION = 1 << 1
    SQL_INJECTION = 1 << 2
    CODE_INJECTION = 1 << 3
    SCRIPT_INJECTION = 1 << 4
    TRAVERSAL = 1 << 5
    LOOKUP_STRING = 1 << 6
    OVERFLOW = 1 << 7
    SHELLCODE = 1 << 8
    SCANNER = 1 << 9
    SENSITIVE_PATH = 1 << 10
    LEAKED_FILE = 1 << 11

    SHELL_PROMPT = 1 << 24
    SHELL_BANNER = 1 << 25
    SHELL_COMMAND = 1 << 26
    COMMAND_OUTPUT = 1 << 27
    WEB_SHELL = 1 << 28

    EXECUTABLE = 1 << 40
    DROPPER = 1 << 41
    MINING_LOGIN = 1 << 42
    MINING_WORK = 1 << 43
    BOT_CHECK_IN = 1 << 44
    BOT_COMMAND = 1 << 45
