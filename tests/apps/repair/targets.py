"""What a skill might use on each page. The labels are model-labelled.

A selector here only says which element is meant, in the old version and in the new. Where two are joined by a
comma, each version has one. The step that is measured gets a selector of its own: see bench.py.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    command: str
    selector: str  # For `extract`, of its one field.
    rows: str = ""
    attribute: str = ""


def each(command, *selectors):
    return [Target(command, selector) for selector in selectors]


def fields(rows, *selectors):
    return [Target("extract", one.partition("@")[0], rows, one.partition("@")[2]) for one in selectors]


def by_name(*names):
    return [f"[name={name}]" for name in names]


SAVES = each("click", *by_name("_save", "_continue", "_addanother"))
DJANGO_ROWS = "#result_list tbody tr"
DJANGO = {
    "/admin/login/": [*each("fill", *by_name("username", "password")), Target("click", "[type=submit]")],
    "/admin/": each(
        "click",
        ".model-customer th a",
        ".model-order .addlink",
        ".model-label .changelink",
        "a[href$='password_change/']",
        "a[href$='logout/'], #logout-form button",
    ),
    "/admin/shop/customer/?q=Berg": [
        Target("fill", "#searchbar"),
        Target("select", "[name=action]"),
        Target("check", "#action-toggle"),
        *each(
            "click",
            "#changelist-search [type=submit]",
            "[name=index]",
            "[name=_save]",
            ".object-tools .addlink",
            "#changelist-filter a[href*='tier__exact=g']",
            "#changelist-filter a[href*='city=Oslo']",
            ".column-email .text a",
            ".breadcrumbs a[href='/admin/shop/']",
        ),
        *fields(DJANGO_ROWS, ".field-name a", ".field-email", ".field-city", ".field-tier select@label"),
    ],
    "/admin/shop/order/": [
        *each("click", ".paginator a[href='?p=2']", "#changelist-filter a[href*='=shipped']"),
        *fields(
            DJANGO_ROWS,
            ".field-reference a@href",
            ".field-customer",
            ".field-quantity",
            ".field-status",
            ".field-due",
        ),
    ],
    "/admin/shop/customer/47/change/": [
        *each("fill", *by_name("name", "email", "city", "notes"), "#id_labels_input"),
        Target("select", "[name=tier]"),
        Target("check", "[name=active]"),
        Target("upload", "[name=contract]"),
        *each("click", ".deletelink", ".historylink", "#id_labels_add_all_link, #id_labels_add_all"),
        *SAVES,
        Target("text", "#content > h2"),
    ],
    "/admin/shop/order/9/change/": [
        *each("fill", *by_name("reference", "quantity", "due")),
        Target("select", "[name=status]"),
        *each("click", ".select2-selection", "#add_id_customer"),
    ],
    "/admin/shop/customer/200/delete/": each("click", "#content [type=submit]", ".cancel-link"),
    "/admin/auth/user/add/": each("fill", *by_name("username", "password1", "password2")),
    "/admin/password_change/": [
        Target("fill", "[name=old_password]"),
        Target("click", "#content [type=submit]"),
    ],
}

WAGTAIL_ROWS = "table.listing tbody tr"
SEARCH = Target("fill", "main input[name=q]")
WAGTAIL = {
    "/admin/login/": [
        *each("fill", *by_name("username", "password")),
        Target("check", "[name=remember]"),
        *each("click", "[type=submit]", "a[href*=password_reset]"),
    ],
    "/admin/pages/5/": [
        *fields(
            WAGTAIL_ROWS,
            ".title-wrapper a",
            ".title-wrapper a@href",
            ".status-tag, .w-status",
            "td:nth-child(4)",
        ),
        *each("click", ".title-wrapper a:has-text('Cycling')", "thead a[href*='ordering=title']"),
    ],
    "/admin/pages/20/edit/": [
        Target("fill", "[name=title]"),
        Target("fill", ".public-DraftEditor-content"),
        *each(
            "click",
            "button.action-save",
            "#tab-label-promote",
            "[data-side-panel-toggle=status]",
            "[data-side-panel-toggle=preview]",
            "#id_image-chooser .unchosen button",
        ),
    ],
    "/admin/documents/": [
        SEARCH,
        Target("click", "header a[href*='multiple/add'], .w-slim-header a[href*='multiple/add']"),
        *fields(WAGTAIL_ROWS, ".title-wrapper a", "a[href^='/documents/']", "a[href^='/documents/']@href"),
    ],
    "/admin/documents/edit/2/": [
        Target("fill", "[name=title]"),
        Target("upload", "[name=file]"),
        *each("click", "main form [type=submit]", "a[href*='/delete/']"),
    ],
    "/admin/images/": [
        SEARCH,
        Target("click", "a[href*='multiple/add']"),
        *fields("ul.listing > li", "figcaption", "img@src"),
    ],
    "/admin/images/3/": [Target("fill", "[name=title]"), Target("click", "main a[href*='/delete/']")],
    "/admin/users/": [
        SEARCH,
        Target("click", "a[href*='users/add'], a[href*='users/new']"),
        *fields(WAGTAIL_ROWS, ".title-wrapper a", "td.username", ".status-tag, .w-status, td.status"),
    ],
    "/admin/redirects/add/": [
        *each("fill", *by_name("old_path", "redirect_link")),
        Target("select", "[name=site]"),
        Target("check", "[name=is_permanent]"),
        Target("click", "main form [type=submit]"),
    ],
    "/admin/snippets/blog/notice/": [
        Target("click", "a[href$='notice/add/']"),
        *fields(WAGTAIL_ROWS, ".title-wrapper a"),
    ],
    "/admin/snippets/blog/notice/add/": [
        Target("fill", "[name=text]"),
        Target("click", "button.action-save"),
    ],
    "/admin/pages/20/delete/": [Target("click", "main form [type=submit]")],
    "/admin/pages/20/copy/": [
        *each("fill", *by_name("new_title", "new_slug")),
        Target("check", "[name=publish_copies]"),
        Target("click", "main form [type=submit]"),
    ],
    "/admin/account/": [*each("fill", *by_name("name_email-first_name", "name_email-email"))],
}
