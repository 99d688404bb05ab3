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
    LOGIN_BYPASS = 1 << 12

    SHELL_PROMPT = 1 << 24
    SHELL_BANNER = 1 << 25  # and whatever else only a live shell says
    SHELL_COMMAND = 1 << 26
    COMMAND_OUTPUT = 1 << 27
    WEB_SHELL = 1 << 28

    EXECUTABLE = 1 << 40
    DROPPER = 1 << 41
    MINING_LOGIN = 1 << 42  # and whatever else a miner says
    MINING_WORK = 1 << 43  # from the pool
    BOT_CHECK_IN = 1 << 44
    BOT_COMMAND = 1 << 45
    DISGUISED_PROGRAM = 1 << 46
    SCRIPT = 1 << 47
    # The processor that an ELF program is for.
    FOR_ARM = 1 << 48
    FOR_MIPS = 1 << 49
    FOR_X86 = 1 << 50
    FOR_OTHER_PROCESSOR = 1 << 51
