"""Start an application to try things on: `python -m tests.apps gitea`. Ctrl-C stops it."""

import argparse
import os
import signal
import sys

from tests.apps.datasette import Datasette
from tests.apps.django_sites import DjangoAdmin, Wagtail
from tests.apps.gitea import Gitea
from tests.apps.jupyterlab import JupyterLab

APPLICATIONS = {kind.name: kind for kind in (Gitea, DjangoAdmin, Wagtail, Datasette, JupyterLab)}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.apps", description=__doc__)
    parser.add_argument("name", choices=APPLICATIONS)
    parser.add_argument("--background", action="store_true", help="return once it answers")
    options = parser.parse_args()
    ready, tell = os.pipe()
    if options.background and os.fork():
        os.close(tell)
        sys.exit(0 if os.read(ready, 1) else 1)
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: sys.exit())
    with APPLICATIONS[options.name]() as application:
        print(f"url={application.url(application.login_path)}")
        print(f"username={application.username}\npassword={application.password}")
        print(f"data={application.folder}\nstop='kill {os.getpid()}'", flush=True)
        if options.background:
            os.setsid()
            for stream in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), stream)
            os.write(tell, b"1")
        application.process.wait()


if __name__ == "__main__":
    main()
