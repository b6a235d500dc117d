"""A user who is not root, and a rootless Podman of that user's."""

import os
import pwd
import secrets
import signal
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import docker

from tests.support.cli import DEADLINE, clean_environment
from tests.support.machine import lacking
from tests.support.packaging import program, run


@dataclass
class User:
    home: Path
    account: pwd.struct_passwd

    def command(self, *words, groups=()):
        if os.geteuid() != 0:
            return list(words)
        ids = [f"--reuid={self.account.pw_uid}", f"--regid={self.account.pw_gid}"]
        return ["setpriv", *ids, f"--groups={','.join(map(str, [self.account.pw_gid, *groups]))}", *words]

    def environ(self, **variables):
        inherited = {name: value for name, value in clean_environment().items() if "XDG_" not in name}
        own = {"HOME": self.home, "USER": self.account.pw_name, "XDG_RUNTIME_DIR": self.home / "run"}
        own["PATH"] = "/usr/local/bin:/usr/bin:/bin"  # Root's own may lead into its home.
        return inherited | {name: str(value) for name, value in (own | variables).items()}

    def run(self, *words, cwd=None, groups=(), **variables):
        return run(*self.command(*words, groups=groups), cwd=cwd or self.home, env=self.environ(**variables))

    def own(self, path):
        run("chown", "-hR", f"{self.account.pw_uid}:{self.account.pw_gid}", path).ok()
        return path


@contextmanager
def ordinary_user():
    """Root gets a new account, with the subordinate ids that Podman needs. Others get only a new home."""
    # Not under pytest's folder, which only its owner can enter.
    with tempfile.TemporaryDirectory(prefix="skillcell-user-") as folder:
        home = Path(folder)
        (home / "run").mkdir(0o700)
        if os.geteuid() != 0:
            yield User(home, pwd.getpwuid(os.geteuid()))
            return
        name = f"skillcell-test-{secrets.token_hex(4)}"
        run("useradd", "--no-create-home", "--home-dir", home, name).ok()
        try:
            user = User(home, pwd.getpwnam(name))
            user.own(home)
            yield user
        finally:
            run("userdel", "--force", name).ok()


@contextmanager
def rootless_podman(user, image):
    """Yields its address. `image` is copied from Docker, which is quicker than building it again."""
    if os.geteuid() != 0:
        lacking("a Podman apart from your own needs an account of its own, and so root")
    podman, socket = program("podman"), user.home / "run/podman.sock"
    config = user.home / ".config/containers"
    config.mkdir(parents=True)
    (config / "storage.conf").write_text('[storage]\ndriver = "overlay"\n')
    # The account has no session of systemd's. And Debian 12's crun refuses a mix of cgroup versions.
    engine = '[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "file"\n'
    (config / "containers.conf").write_text(engine)
    user.own(config.parent)
    options = {"env": user.environ(), "cwd": user.home}
    serving = user.command(podman, "system", "service", "--time=0", f"unix://{socket}")
    service = subprocess.Popen(serving, start_new_session=True, **options)
    try:
        deadline = time.monotonic() + DEADLINE
        while not socket.exists():
            assert service.poll() is None and time.monotonic() < deadline, "Podman's service did not start"
            time.sleep(0.05)
        with closing(docker.from_env()) as source:
            loading = user.command(podman, "load", "--quiet")
            subprocess.run(loading, input=b"".join(source.api.get_image(image)), check=True, **options)
        yield f"unix://{socket}"
    finally:
        user.run(podman, "rm", "--all", "--force")
        os.killpg(service.pid, signal.SIGTERM)
        service.wait()
        with suppress(OSError):  # It holds Podman's namespaces, and would stay for good.
            os.kill(int((user.home / "run/libpod/tmp/pause.pid").read_text()), signal.SIGKILL)
