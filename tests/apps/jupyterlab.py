"""JupyterLab. Its data is a folder of files, and its token is the password."""

import json

from tests.apps.application import Application
from tests.apps.cache import from_pypi

NOTEBOOK = {
    "nbformat": 4,
    "nbformat_minor": 5,
    "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}},
    "cells": [
        {"id": "title", "cell_type": "markdown", "metadata": {}, "source": "# Sales"},
        {
            "id": "total",
            "cell_type": "code",
            "metadata": {},
            "source": "sum([3, 4, 5])",
            "outputs": [],
            "execution_count": None,
        },
    ],
}
FILES = {
    "README.md": "# Workspace\n\nNotes, data and reports.\n",
    "todo.txt": "Water the plants\n",
    "scratch.txt": "Nothing to keep\n",
    "analysis.ipynb": json.dumps(NOTEBOOK),
    "data/sales.csv": "month,total\n" + "".join(f"{n},{n * 110}\n" for n in range(1, 13)),
    "data/settings.json": '{"currency": "EUR"}\n',
    "notes/old/2019.txt": "An old note\n",
    **{f"notes/note {n}.txt": f"Note {n}\n" for n in range(1, 6)},
    **{f"reports/report-{n:03}.txt": f"Report {n}\n" for n in range(1, 121)},
}
NO_NEWS = {"fetchNews": "false", "checkForUpdates": False}


class JupyterLab(Application):
    name = "jupyterlab"
    sources = ("jupyterlab.py",)
    login_path = "/login"
    login_fields = (None, "#password_input")

    def file(self, name=""):
        """The path of a file or folder that JupyterLab shows, to read or change."""
        return self.folder / "files" / name

    def listing(self, folder=""):
        return sorted(path.name for path in self.file(folder).iterdir() if not path.name.startswith("."))

    def install(self):
        return from_pypi("jupyterlab")

    def command(self):
        settings = {
            "ServerApp.ip": self.host,
            "ServerApp.port": self.port,
            "ServerApp.port_retries": 0,
            "ServerApp.log_level": "DEBUG",  # Otherwise only failed requests are logged.
            "ServerApp.root_dir": self.file(),
            "ServerApp.terminals_enabled": False,
            "IdentityProvider.token": self.password,
            "FileContentsManager.delete_to_trash": False,
            "LanguageServerManager.autodetect": False,
            "LabApp.news_url": None,
            "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
            "LabApp.extension_manager": "readonly",
        }
        options = [f"--{name}={value}" for name, value in settings.items()]
        return [self.programs / "bin/jupyter-lab", "--no-browser", "--allow-root", *options]

    def seed(self):
        notices = ".jupyter/lab/user-settings/@jupyterlab/apputils-extension/notification.jupyterlab-settings"
        files = {self.file(name): text for name, text in FILES.items()}
        for path, text in (files | {self.folder / notices: json.dumps(NO_NEWS)}).items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
