"""Settings of both sites. SITE_PACKAGE chooses `shop` (Django's admin) or `blog` (Wagtail)."""

import os
from pathlib import Path

PACKAGE = os.environ["SITE_PACKAGE"]
SECRET_KEY = "only-for-tests"
ALLOWED_HOSTS = ["127.0.0.1", "localhost"]
ROOT_URLCONF = f"{PACKAGE}.urls"
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": Path.home() / "site.db",
        "OPTIONS": {"timeout": 30},
    }
}
# Made while seeding, beside the database, so that they fit whichever version is installed.
MIGRATION_MODULES = {PACKAGE: "site_migrations"}
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
TIME_ZONE = "UTC"
USE_TZ = True
STATIC_URL = "/static/"
MEDIA_URL = "/media/"
MEDIA_ROOT = Path.home() / "media"
# Cookies ignore the port, and the two sites share a host.
SESSION_COOKIE_NAME = f"{PACKAGE}_session"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["stderr"], "level": "ERROR"},
}

INSTALLED_APPS = [
    PACKAGE,
    *(f"django.contrib.{app}" for app in ("auth", "contenttypes", "sessions", "messages", "staticfiles")),
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

if PACKAGE == "shop":
    INSTALLED_APPS += ["django.contrib.admin"]
else:
    PARTS = ("contrib.redirects", "sites", "users", "snippets", "documents", "images", "search", "admin")
    INSTALLED_APPS += [*(f"wagtail.{part}" for part in PARTS), "wagtail", "modelcluster", "taggit"]
    WAGTAIL_SITE_NAME = "Journal"
    WAGTAILADMIN_BASE_URL = os.environ["SITE_URL"]
    WAGTAIL_ENABLE_UPDATE_CHECK = False
    WAGTAIL_ENABLE_WHATS_NEW_BANNER = False
    WAGTAIL_GRAVATAR_PROVIDER_URL = None
    WAGTAILEMBEDS_FINDERS = []
