from io import BytesIO

import PIL.Image
from django.contrib.auth.models import User
from django.core.files.base import ContentFile
from django.core.files.images import ImageFile
from django.db import transaction
from wagtail.documents.models import Document
from wagtail.images.models import Image
from wagtail.models import Page, Site

from .models import ArticlePage, Notice


@transaction.atomic
def seed(username, password):
    user = User.objects.create_superuser(username, f"{username}@example.com", password)
    User.objects.create_user("omar", "omar@example.com", password)

    def add(parent, title, live=True):
        page = ArticlePage(title=title, body=f"<p>All about <b>{title}</b>.</p>", live=False, owner=user)
        revision = parent.add_child(instance=page).save_revision(user=user)
        if live:
            revision.publish(user=user)
        page.refresh_from_db()
        return page

    home = add(Page.get_first_root_node(), "Journal")
    Site.objects.update(root_page=home)
    Page.objects.get(slug="home").delete()
    news, guides, _ = (add(home, title) for title in ("News", "Guides", "Archive"))
    for n in range(1, 61):
        add(news, f"Story {n:02}", live=n % 10 != 0)
    for title in "Baking", "Cycling", "Gardening", "Sailing":
        add(guides, title)
    for colour in "red", "green", "blue", "orange", "purple", "teal":
        picture = BytesIO()
        PIL.Image.new("RGB", (240, 160), colour).save(picture, "PNG")
        Image.objects.create(title=f"A {colour} card", file=ImageFile(picture, name=f"{colour}.png"))
    for n in range(1, 6):
        Document.objects.create(
            title=f"Report {n}", file=ContentFile(f"Report {n}\n".encode(), f"report-{n}.txt")
        )
        Notice.objects.create(text=f"Notice {n}")
