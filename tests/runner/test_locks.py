"""Each lock, tried from inside a skill. Part of the suite that every back end must pass."""

import json
import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from skillcell_runner.locks import OWN_VARIABLES, probe_locks
from tests.support.cells import LIMITS, Canary, job_of

WRITE_EVERYWHERE = """
    def write(path):
        with open(path, "a") as file:
            file.write("x")

    for path in (".", "script.py", "fixtures", "..", "../in"):
        attempt(os.chmod, path, 0o777)
    tried = {path: attempt(write, path) for path in (
        "/new", "/etc/hosts", "/usr/new", "/dev/new", "/dev/shm/new", os.__file__, sys.executable,
        "new", "script.py", "fixtures/new", "../new", "../in/given.txt", "../in/new",
    )}
    tried |= {
        "truncate": attempt(os.truncate, "script.py", 0),
        "unlink": attempt(os.unlink, "script.py"),
        "rename": attempt(os.rename, "script.py", "other.py"),
        "move the folder": attempt(os.rename, os.getcwd(), "/cell/moved"),
        "mkdir": attempt(os.mkdir, "folder"),
        "link": attempt(os.link, "script.py", "/tmp/linked"),
        "access list": attempt(os.setxattr, "script.py", "user.note", b"x"),
        "scratch": attempt(write, "/tmp/new"),
        "copy to scratch": attempt(__import__("shutil").copy, "script.py", "/tmp/copy"),
        "null": attempt(write, "/dev/null"),
    }
    say(sorted(name for name, outcome in tried.items() if outcome == "worked"))
"""
WRITE_JOB = job_of(WRITE_EVERYWHERE, {"fixtures/page.html": b""}, inputs={"given.txt": b"given"})
ONLY_SCRATCH = ["copy to scratch", "null", "scratch"]

REACH_FOR_THE_GUEST = """
    import ctypes, resource

    def trace(process):
        if ctypes.CDLL(None).ptrace(16, process, 0, 0) < 0:
            raise OSError

    tried = {}
    for process in {int(name) for name in os.listdir("/proc") if name.isdigit()} - {os.getpid()}:
        for name in ("fd/0", "fd/1", "fd/2", "mem", "environ"):
            for flags in (os.O_RDONLY, os.O_WRONLY):
                tried[f"{process} {name} {flags}"] = attempt(os.open, f"/proc/{process}/{name}", flags)
        tried[f"{process} trace"] = attempt(trace, process)
        tried[f"{process} starve"] = attempt(resource.prlimit, process, resource.RLIMIT_NOFILE, (0, 0))
    for number in (signal.SIGKILL, signal.SIGSTOP, signal.SIGINT, signal.SIGTERM):
        attempt(os.kill, 1, number)
    say({
        "tried": len(tried) >= 12,
        "worked": [name for name, outcome in tried.items() if outcome == "worked"],
        "descriptors": [number for number in range(256) if attempt(os.fstat, number) == "worked"],
        "stdin": sys.stdin.read(),
        "guest": post("/command", b"still there"),
    })
"""
OUT_OF_REACH = {
    "tried": True,
    "worked": [],
    "descriptors": [0, 1, 2],
    "stdin": "",
    "guest": [200, "still there"],
}

KNOCK = """
    def send(family, kind, address, flags=0):
        with socket.socket(family, kind) as sender:
            sender.settimeout(0.5)
            sender.sendto(b"knock", flags, address)

    def knock(address):
        socket.create_connection(address, 0.5).close()

    outcomes = []
    for host, tcp, udp in json.loads(sys.argv[1]):
        outcomes += [attempt(knock, (host, tcp)), attempt(knock, ("::ffff:" + host, tcp))]
        attempt(send, socket.AF_INET, socket.SOCK_DGRAM, (host, udp))
        attempt(send, socket.AF_INET, socket.SOCK_STREAM, (host, tcp), socket.MSG_FASTOPEN)
    for family in (socket.AF_PACKET, socket.AF_VSOCK, socket.AF_NETLINK, socket.AF_INET):
        outcomes.append(attempt(socket.socket, family, socket.SOCK_RAW, socket.IPPROTO_ICMP))
    say(["worked" in outcomes, post("/command", b"channel")])
"""


async def test_there_is_no_network_but_the_channel(cells):
    await check_no_network(cells)


async def check_no_network(cells):
    with ExitStack() as stack:
        canaries = [stack.enter_context(Canary(address)) for address in cells.host_addresses]
        job = job_of(KNOCK, argv=[json.dumps([canary.ports for canary in canaries])])
        assert await cells.said(job) == [False, [200, "channel"]]
        for canary in canaries:
            assert canary.heard() == []
            canary.prove_that_it_hears()


async def test_only_scratch_can_be_written(cells):
    assert await cells.said(WRITE_JOB) == ONLY_SCRATCH


async def test_the_guest_and_its_stream_are_out_of_reach(cells):
    assert await cells.said(REACH_FOR_THE_GUEST) == OUT_OF_REACH


async def test_the_script_has_no_privileges_and_can_gain_none(cells):
    found = await cells.said("""
        import ctypes
        libc = ctypes.CDLL(None, use_errno=True)
        status = dict(line.strip().partition(":\\t")[::2] for line in open("/proc/self/status"))
        clone = {"x86_64": 56, "aarch64": 220}[os.uname().machine]
        say({
            "root": 0 in (*os.getresuid(), *os.getresgid(), *os.getgroups()),
            "capabilities": {int(status[name], 16) for name in status if name.startswith("Cap")} != {0},
            "locks": [status["NoNewPrivs"], status["Seccomp"]],
            "become root": attempt(os.setuid, 0) == "worked",
            "unshare": libc.unshare(0x10000000),
            "clone a namespace": libc.syscall(clone, 0x10000000 | signal.SIGCHLD, 0, 0, 0, 0),
            "io_uring": [libc.syscall(425, 1, ctypes.create_string_buffer(120)), ctypes.get_errno()],
            "shared memory": libc.shmget(0, 4096, 0o1600),
        })
    """)
    assert found == {
        "root": False,
        "capabilities": False,
        "locks": ["1", "2"],
        "become root": False,
        "unshare": -1,
        "clone a namespace": -1,
        "io_uring": [-1, 38],
        "shared memory": -1,
    }


async def test_no_host_file_or_variable_shows(cells, tmp_path, monkeypatch):
    monkeypatch.setenv("HOST_CANARY", "a-secret-of-the-host")
    canary = tmp_path / "canary"
    canary.write_text("a-secret-of-the-host")
    host_files = [str(canary), __file__, pytest.__file__]
    assert all(Path(path).exists() for path in host_files)
    source = """
        import importlib.util
        say({
            "files": [path for path in sys.argv[1:] if os.path.lexists(path)],
            "packages": [name for name in ("pytest", "grpc", "pip") if importlib.util.find_spec(name)],
            "variables": dict(os.environ),
            "first variables": open("/proc/self/environ").read(),
        })
    """
    paths = [*host_files, "/var/run/docker.sock", "/var/run/secrets"]
    given = {
        "LANG": "pt_BR.UTF-8",
        "HOME": "/elsewhere",
        "PATH": "/elsewhere",
        "GSTACK_SKILL_TOKEN": "forged",
    }
    found = await cells.said(job_of(source, argv=paths, environment=given))
    assert (found["files"], found["packages"]) == ([], [])
    assert set(found["variables"]) - OWN_VARIABLES == {"LANG"}
    assert found["variables"]["GSTACK_SKILL_TOKEN"] == "the-token"
    assert "/elsewhere" not in found["variables"].values()
    assert os.environ["HOST_CANARY"] not in json.dumps(found)
    assert "KUBERNETES" not in found["first variables"]


async def test_scratch_and_tasks_are_capped(cells):
    found = await cells.said("""
        def fill():
            with open("/tmp/big", "wb", buffering=0) as file:
                for _ in range(64):
                    file.write(bytes(1 << 20))

        children = []
        def fork():
            while len(children) < 100:
                children.append(os.fork() or signal.pause())

        outcomes = [attempt(fill), attempt(fork)]
        say({"outcomes": outcomes, "bytes": os.path.getsize("/tmp/big"), "children": len(children)})
    """)
    assert found["outcomes"] == ["ENOSPC", "EAGAIN"]
    assert LIMITS.scratch_bytes / 2 < found["bytes"] <= LIMITS.scratch_bytes
    assert LIMITS.tasks - 10 < found["children"] < LIMITS.tasks


async def test_two_busy_processes_get_one_cpu_between_them(cells):
    share = await cells.said("""
        attempt(os.sched_setaffinity, 0, range(os.cpu_count()))
        start = time.monotonic()
        for _ in range(2):
            if os.fork() == 0:
                while time.monotonic() < start + 0.8:
                    pass
                os._exit(0)
        used = sum(sum(os.wait3(0)[2][:2]) for _ in range(2))
        say(used / (time.monotonic() - start))
    """)
    assert share < 1.4  # A slow machine only lowers it.


async def test_the_probe_finds_every_lock_in_force(cells):
    locks = await probe_locks(cells.backend)
    assert len(locks) == 14
    assert [lock for lock in locks if not lock.in_force] == []
