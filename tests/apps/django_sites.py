"""Django's admin and Wagtail. Both are served from django_project/, each with a database of its own."""

import json

from tests.apps.application import Application
from tests.apps.cache import HERE, from_pypi, run


class DjangoSite(Application):
    """For another version, add a file to pins/, and a subclass with that `pins` and a `name` of its own."""

    pins = "django-5.2"
    package: str
    database = "site.db"
    login_path = "/admin/login/"

    @property
    def sources(self):
        return ("django_project/settings.py", f"django_project/{self.package}/*.py")

    def install(self):
        return from_pypi(self.pins)

    def environment(self):
        return super().environment() | {
            "PYTHONPATH": f"{HERE}/django_project:{self.folder}",
            "PYTHONUNBUFFERED": "1",
            "DJANGO_SETTINGS_MODULE": "settings",
            "SITE_PACKAGE": self.package,
            "SITE_URL": self.url(""),
        }

    def command(self):
        address = f"{self.host}:{self.port}"
        return [self.programs / "bin/django-admin", "runserver", "--noreload", "--insecure", address]

    def manage(self, *words):
        return run(self.programs / "bin/django-admin", *words, env=self.environment(), cwd=self.folder)

    def shell(self, code):
        """Run Python with the site's models, and return what it prints."""
        return self.manage("shell", "--verbosity", "0", "--command", code)

    def seed(self):
        (self.folder / "site_migrations").mkdir()
        (self.folder / "site_migrations/__init__.py").touch()
        self.manage("makemigrations", self.package)
        self.manage("migrate")
        self.shell(f"from {self.package}.seed import seed; seed({self.username!r}, {self.password!r})")

    def media(self, name):
        """The content of an uploaded file, by the name that the database holds."""
        return (self.folder / "media" / name).read_bytes()


class DjangoAdmin(DjangoSite):
    name = "django"
    package = "shop"

    def customers(self):
        """In the order of the admin's list."""
        return self.rows("SELECT * FROM shop_customer ORDER BY id")

    def orders(self):
        return self.rows("SELECT * FROM shop_order ORDER BY id DESC")

    def labels_of(self, customer_id):
        return self.column(
            """SELECT name FROM shop_label JOIN shop_customer_labels ON label_id = shop_label.id
            WHERE customer_id = ? ORDER BY name""",
            customer_id,
        )


class Wagtail(DjangoSite):
    name = "wagtail"
    package = "blog"

    def pages(self):
        """In the tree's order. `body` is the published text; `draft` gives the latest saved one."""
        return self.rows(
            """SELECT id, title, draft_title, slug, url_path, live, locked, body
            FROM wagtailcore_page JOIN blog_articlepage ON page_ptr_id = id ORDER BY path"""
        )

    def draft(self, page_id):
        """The fields of a page's latest revision."""
        latest = """SELECT content FROM wagtailcore_revision
            WHERE id = (SELECT latest_revision_id FROM wagtailcore_page WHERE id = ?)"""
        return json.loads(self.value(latest, page_id))

    def images(self):
        return self.rows("SELECT id, title, file FROM wagtailimages_image ORDER BY id")

    def documents(self):
        return self.rows("SELECT id, title, file FROM wagtaildocs_document ORDER BY id")


class OldDjangoAdmin(DjangoAdmin):
    name = "old-django"
    pins = "django-3.2"


class OldWagtail(Wagtail):
    name = "old-wagtail"
    pins = "django-3.2"
