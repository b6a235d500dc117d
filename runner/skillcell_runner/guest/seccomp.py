"""The cell's seccomp filters. They are the same on every back end, on top of any that the engine applies."""

import ctypes
import errno
import os
import socket
import struct

from .kernel import call

# Each name has its number on x86-64, then on AArch64.
ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
NUMBERS: dict[str, tuple[int | None, int | None]] = {
    "add_key": (248, 217), "bind": (49, 200), "bpf": (321, 280), "chmod": (90, None), "chroot": (161, 51),
    "clone": (56, 220), "clone3": (435, 435), "connect": (42, 203), "delete_module": (176, 106),
    "fchmod": (91, 52), "fchmodat": (268, 53), "fchmodat2": (452, 452), "finit_module": (313, 273),
    "fsconfig": (431, 431), "fsetxattr": (190, 7), "fsmount": (432, 432), "fsopen": (430, 430),
    "fspick": (433, 433), "init_module": (175, 105), "io_uring_enter": (426, 426),
    "io_uring_register": (427, 427), "io_uring_setup": (425, 425), "kcmp": (312, 272),
    "kexec_file_load": (320, 294), "kexec_load": (246, 104), "keyctl": (250, 219), "listen": (50, 201),
    "lsetxattr": (189, 6), "memfd_create": (319, 279), "memfd_secret": (447, 447), "mount": (165, 40),
    "mount_setattr": (442, 442), "move_mount": (429, 429), "mq_open": (240, 180), "msgget": (68, 186),
    "open_by_handle_at": (304, 265), "open_tree": (428, 428), "perf_event_open": (298, 241),
    "pidfd_getfd": (438, 438), "pivot_root": (155, 41), "prlimit64": (302, 261),
    "process_vm_readv": (310, 270), "process_vm_writev": (311, 271), "ptrace": (101, 117),
    "request_key": (249, 218), "sched_setaffinity": (203, 122), "seccomp": (317, 277), "semget": (64, 190),
    "sendmmsg": (307, 269), "sendmsg": (46, 211), "sendto": (44, 206), "setns": (308, 268),
    "setxattr": (188, 5), "setxattrat": (463, 463), "shmget": (29, 194), "socket": (41, 198),
    "syslog": (103, 116), "umount2": (166, 39), "unshare": (272, 97), "userfaultfd": (323, 282),
}  # fmt: skip

FORBIDDEN = (
    # Reaching into another process.
    "ptrace", "process_vm_readv", "process_vm_writev", "pidfd_getfd", "kcmp",
    # Changing what the cell sees.
    "mount", "umount2", "pivot_root", "chroot", "unshare", "setns", "open_tree", "move_mount", "fsopen",
    "fsconfig", "fsmount", "fspick", "mount_setattr", "open_by_handle_at",
    # Parts of the kernel that no skill needs.
    "bpf", "perf_event_open", "userfaultfd", "keyctl", "add_key", "request_key", "syslog", "kexec_load",
    "kexec_file_load", "init_module", "finit_module", "delete_module",
    # Memory that belongs to no process.
    "shmget", "msgget", "semget", "mq_open",
)  # fmt: skip
# Runtimes fall back from a call that seems not to exist. No filter sees inside clone3 or io_uring.
ABSENT = ("clone3", "io_uring_setup", "io_uring_enter", "io_uring_register", "memfd_create", "memfd_secret")
XATTR_WRITES = ("setxattr", "lsetxattr", "fsetxattr", "setxattrat")

LOAD, AND, IF_EQUAL, IF_AT_LEAST, IF_ANY_BIT, RETURN = 0x20, 0x54, 0x15, 0x35, 0x45, 0x06
KILL, FAIL, NOTIFY, ALLOW = 0x80000000, 0x00050000, 0x7FC00000, 0x7FFF0000
X32_CALLS = 0x40000000
NEW_NAMESPACES = 0x7E020000
SET_MODE_FILTER, NEW_LISTENER = 1, 8

Code = list[tuple[int, int, int, int]]  # operation, steps to skip if true, if false, operand
Rules = dict[str, Code]  # What to do for each call. A call that falls out of its code is allowed.


def everywhere() -> Rules:
    rules = dict.fromkeys(FORBIDDEN, fail(errno.EPERM))
    rules |= dict.fromkeys(ABSENT, fail(errno.ENOSYS))
    rules |= dict.fromkeys(XATTR_WRITES, fail(errno.ENOTSUP))
    rules["clone"] = _fail_on_bits(0, NEW_NAMESPACES, errno.EPERM)
    rules["prlimit64"] = _fail_unless(0, (0,), errno.EPERM)  # A process's own limits, never the guest's.
    families = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6)
    rules["socket"] = _fail_unless(0, families, errno.EAFNOSUPPORT)
    return rules


def fixed_cores() -> Rules:
    return {"sched_setaffinity": fail(errno.EPERM)}


def no_network() -> Rules:
    """Leave `connect` as the one way to give a socket a peer, and hand every such call to the guest."""
    return {
        "connect": [(RETURN, 0, 0, NOTIFY)],
        "bind": fail(errno.EACCES),
        "listen": fail(errno.EACCES),
        "socket": _fail_unless(1, (socket.SOCK_STREAM,), errno.ENETUNREACH, mask=0xF)
        + _fail_unless(2, (0, socket.IPPROTO_TCP), errno.ENETUNREACH),
        "sendto": _fail_on_bits(3, socket.MSG_FASTOPEN, errno.ENETUNREACH),
        "sendmsg": _fail_on_bits(2, socket.MSG_FASTOPEN, errno.ENETUNREACH),
        "sendmmsg": _fail_on_bits(3, socket.MSG_FASTOPEN, errno.ENETUNREACH),
        # A newer filter's listener would hear of a `connect` first, and could let it through.
        "seccomp": _fail_on_bits(1, NEW_LISTENER, errno.EPERM),
    }


def install(rules: Rules, flags: int = 0) -> int:
    """Bind this thread and its future children. With NEW_LISTENER, returns the listener's descriptor."""
    machine = os.uname().machine
    if machine not in ARCHITECTURES:
        raise OSError(f"there is no seccomp filter for {machine}; cells need x86-64 or AArch64")
    column, architecture = ARCHITECTURES[machine]
    code: Code = [(LOAD, 0, 0, 4), (IF_EQUAL, 1, 0, architecture), (RETURN, 0, 0, KILL)]
    code += [(LOAD, 0, 0, 0), (IF_AT_LEAST, 0, 1, X32_CALLS), *fail(errno.ENOSYS)]
    for name, body in rules.items():
        if (number := NUMBERS[name][column]) is not None:
            code += [(IF_EQUAL, 0, len(body) + 1, number), *body, (RETURN, 0, 0, ALLOW)]
    code.append((RETURN, 0, 0, ALLOW))
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in code))
    described = struct.pack("HP", len(code), ctypes.addressof(program))
    return call("syscall", NUMBERS["seccomp"][column], SET_MODE_FILTER, flags, described)


def fail(number: int) -> Code:
    return [(RETURN, 0, 0, FAIL | number)]


def _load_argument(index: int) -> Code:
    return [(LOAD, 0, 0, 16 + 8 * index)]


def _fail_on_bits(argument: int, bits: int, number: int) -> Code:
    return [*_load_argument(argument), (IF_ANY_BIT, 0, 1, bits), *fail(number)]


def _fail_unless(argument: int, allowed: tuple[int, ...], number: int, mask: int = 0xFFFFFFFF) -> Code:
    tests = [(IF_EQUAL, len(allowed) - index, 0, value) for index, value in enumerate(allowed)]
    return [*_load_argument(argument), (AND, 0, 0, mask), *tests, *fail(number)]
