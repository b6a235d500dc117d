"""Reading tours. Each yields its views: a text that the view must show, then the steps that lead to it."""

from urllib.parse import quote

from tests.apps.guard.changes import listed

JUPYTER_MENUS = [
    ("New Launcher", "File"),
    ("Markdown File", "File", "New"),
    ("Undo", "Edit"),
    ("Appearance", "View"),
    ("Show Status Bar", "View", "Appearance"),
    ("Run All Above Selected Cell", "Run"),
    ("Interrupt Kernel", "Kernel"),
    ("Activate Next Tab", "Tabs"),
    ("Autosave Documents", "Settings"),
    ("JupyterLab Dark", "Settings", "Theme"),
    ("About JupyterLab", "Help"),
]
JUPYTER_SETTINGS = {
    "Cell Toolbar": "Show cell toolbar",
    "Code Completion": "Default timeout for a provider",
    "Code Console": "Interaction mode",
    "CodeMirror": "Default editor configuration",
    "Command Palette": "Modal Command Palette",
    "CSV Viewer": "CSV Viewer settings",
    "Document Manager": "Autosave Interval",
    "Document Search": "Search debounce time",
    "File Browser": "Show hidden files",
    "JupyterLab Shell": "Hidden mode of main panel widgets",
    "Keyboard Shortcuts": "Selectors",
    "Log Console": "Log entry count limit",
    "Markdown Viewer": "Hide Front Matter",
    "Notebook": "Shut down kernel",
    "Table of Contents": "Maximal headings depth",
    "Text Editor": "Editor Configuration",
    "Theme": "Scrollbar Theming",
}


def link(end):
    return "click", f"a[href$='{end}']:visible >> nth=0"


def named(text, within="body"):
    return "click", f"{within} >> a:visible >> text={text} >> nth=0"


def search(field, text):
    return ("fill", field, text), ("press", "Enter")


def gitea(site):
    issues = site.issues()
    tracker, box = "/maria/tracker", ".issue-list-search input[name=q]"
    yield "maria/tracker", ("goto", "/")
    yield "maria / private", link("/explore/repos")
    yield "maria / small", *search("input[name=q]", "small")
    yield "lena", link("/explore/users")
    yield "omar", *search("input[name=q]", "omar")
    yield "acme", link("/explore/organizations")
    yield "v2.0", link("/milestones")
    yield "Task 1 of small", ("goto", "/maria/small/issues")
    yield "README.md", link("/explore/repos"), link(tracker)
    yield "guide.md", link("/src/branch/main/docs")
    yield "How to use the tracker", link("/docs/guide.md")
    yield "# Guide", link("/blame/branch/main/docs/guide.md")
    yield "Initial commit", link(tracker), link("/commits/branch/main")
    yield "README.md", named("Initial commit", "#commits-table")
    yield "old-work", link(tracker), link("/branches")
    yield "v0.1", link(tracker), link("/tags")
    yield "First release", link("/releases")
    yield "How to use the tracker", link("/wiki")
    yield "Roadmap", link("/projects")
    yield "Doing", link("/projects/1")
    yield "Active Issues", link("/activity")
    yield "New Pull Request", link(f"{tracker}/pulls")
    yield "Danger Zone", link(f"{tracker}/settings")
    yield "omar", link("/settings/collaboration")
    yield issues[0]["title"], link(f"{tracker}/issues")
    for page in 2, 3:
        yield issues[20 * page - 20]["title"], ("click", f".pagination a:text-is('{page}')")
    yield "Old report 2", link(f"{tracker}/issues"), ("click", "a[href*='state=closed']:visible >> nth=0")
    yield "Comment on report 1", ("goto", f"{tracker}/issues/1")
    yield "urgent", link(f"{tracker}/issues"), link("/labels")
    yield "v1.0", link(f"{tracker}/milestones")
    yield "Crash in login", link("/milestone/1")
    for label in "bug", "feature", "urgent":
        first = next(issue for issue in issues if label in issue["labels"])
        choice = ("click", f".label-filter .menu a.item:has-text('{label}')")
        yield first["title"], link(f"{tracker}/issues"), ("click", ".label-filter"), choice
    for part in "login", "export", "billing", "upload", "calendar":
        found = next(issue for issue in issues if part in issue["title"])
        yield found["title"], link(f"{tracker}/issues"), *search(box, part)
        yield f"Report {found['number']}.", link(f"/issues/{found['number']}")
    yield "Maintenance Operations", ("goto", "/-/admin")
    yield "pending2", ("click", "summary:has-text('Identity')"), link("/-/admin/users")
    yield "lena@example.com", *search("input[name=q]", "lena")
    yield "pending3@example.com", link("/-/admin/emails")
    yield "Public Profile", ("goto", "/user/settings")


def django(site):
    customers, orders = site.customers(), site.orders()
    listing, filters = link("/admin/shop/customer/"), "#changelist-filter"
    yield "Site administration", ("goto", "/admin/")
    yield customers[0]["email"], listing
    for page in range(2, 7):
        yield customers[50 * page - 50]["email"], link(f"?p={page}")
    for city in "Lisbon", "Oslo", "Nairobi", "Osaka", "Quito", "Tallinn":
        yield next(one for one in customers if one["city"] == city)["email"], named(city, filters)
    for tier in "Bronze", "Silver", "Gold":
        found = next(one for one in customers if (one["city"], one["tier"]) == ("Tallinn", tier[0].lower()))
        yield found["email"], named(tier, filters)
    for one in customers[3:300:33]:
        yield one["email"], listing, *search("#searchbar", one["name"])
        yield "Chosen labels", named(one["name"], "#result_list")
    yield "Change history", ("click", ".historylink")
    yield "Are you sure", ("back",), ("click", ".deletelink")
    yield "Add customer", link("/admin/shop/customer/add/")
    yield orders[0]["reference"], link("/admin/shop/order/")
    for page in range(2, 5):
        yield orders[25 * page - 25]["reference"], link(f"?p={page}")
    yield "ORD-0001", named("January", ".toplinks")
    yield "ORD-0002", named("Shipped", filters)
    yield "ORD-0005", *search("#searchbar", "0005")
    choose = ("click", ".field-customer .select2-selection"), ("type", "Sven Ito")
    yield "Sven Ito", named("ORD-0005", "#result_list"), *choose
    yield "newsletter", ("press", "Escape"), link("/admin/shop/label/")
    yield "partner", *search("#searchbar", "part")
    yield "omar@example.com", link("/admin/auth/user/")
    yield "Important dates", named("omar", "#result_list")
    yield "Sales", link("/admin/auth/group/")
    yield "Chosen permissions", named("Sales", "#result_list")


def wagtail(site):
    pages = {page["title"]: page["id"] for page in site.pages()}
    home, box = link("/admin/"), "#id_q"

    def explore(title):
        return link(f"/admin/pages/{pages[title]}/")

    yield "Pages", ("goto", "/admin/")
    yield "Guides", explore("Journal")
    yield "Gardening", explore("Guides")
    yield "All about Baking", link(f"/pages/{pages['Baking']}/edit/")
    yield "Published", link(f"/pages/{pages['Baking']}/history/")
    yield "Story 60", home, explore("Journal"), explore("News")
    yield "Page 2 of 2", ("click", ".pagination .next a")
    for number in range(41, 51):
        title = f"Story {number}"
        yield "1-1 of 1", ("goto", f"/admin/pages/{pages['News']}/"), ("fill", box, title)
        yield f"All about {title}", link(f"/pages/{pages[title]}/edit/")
    yield "All about Sailing", ("goto", f"/admin/pages/{pages['Sailing']}/edit/")
    yield "A teal card", link("/admin/images/")
    for image in site.images()[:4]:
        yield "There is 1 match", link("/admin/images/"), ("fill", box, image["title"].split()[1])
        yield "Focal point", ("click", f"a.image-choice[href*='/images/{image['id']}/']")
    yield "Report 5", link("/admin/documents/")
    for document in site.documents()[:3]:
        yield "Filesize", link("/admin/documents/"), named(document["title"], "table")
    yield "Notices", link("/admin/snippets/")
    yield "Notice 5", link("/snippets/blog/notice/")
    yield "Notice 4", link("/notice/edit/4/")
    reports = ("click", "button.sidebar-menu-item__link:has-text('Reports')")
    yield "Story", reports, link("/reports/site-history/")
    yield "Story", reports, link("/reports/aging-pages/")
    yield "Locked pages", reports, link("/reports/locked/")
    yield "omar", ("click", "button.sidebar-menu-item__link:has-text('Settings')"), link("/admin/users/")
    yield "Roles", named("omar", "table")
    yield "Cycling", *search("#menu-search-q", "Cycling")


def datasette(site):
    books, database = site.rows("SELECT * FROM books ORDER BY id"), link("/library")
    table = database, link("/library/books")
    yield "authors", ("goto", "/")
    yield "recent_books", database
    yield books[0]["title"], link("/library/books")
    for page in range(1, 5):
        yield books[50 * page]["title"], named("Next page")
    for genre in sorted({book["genre"] for book in books}):
        yield f'46 rows where genre = "{genre}"', *table, named(genre, ".facet-results")
    for word in "River", "Winter", "Garden", "Harbour", "Letter", "Mountain", "Clock":
        found = [book for book in books if word in book["title"]]
        yield f"{len(found)} rows where search matches", *table, *search("#_search", word)
        yield found[0]["title"], link(f"/books/{found[0]['id']}")
    for year in range(1990, 1995):
        column, value = (
            ("select", "[name=_filter_column]", "year"),
            ("fill", "[name=_filter_value]", str(year)),
        )
        found = next(book for book in books if book["year"] == year)
        yield found["title"], *table, column, value, ("click", "form.filters [type=submit]")
    yield "sorted by year", *table, ("click", "th.col-year a")
    yield "Custom SQL query", named("View and edit SQL")
    query = ("click", ".CodeMirror"), ("press", "Control+a"), ("type", "select 6 * 707")
    yield "4242", *query, ("click", "form.sql [type=submit]")
    yield "Author 12", database, link("/library/authors")
    for author in range(1, 10):
        yield f"Author {author:02}", database, link("/library/authors"), link(f"/authors/{author}")
    yield "Reader 9", database, link("/library/loans")
    yield "Note 5", database, link("/library/notes")
    yield next(book for book in books if book["year"] >= 2010)["title"], database, link("/recent_books")
    yield "SELECT title, year", database, link("/books_since")
    yield next(book for book in books if book["year"] >= 2019)["title"], *search("[name=year]", "2019")
    yield "DELETE FROM notes", database, link("/delete_note")


def jupyterlab(site):
    """Its address seldom changes, so a view is a folder, a search, a panel, a menu, a form or a file."""
    home, box = ("click", ".jp-BreadCrumbs-home"), ".jp-FileBrowser-filterBox input"

    def opened(name):
        return ("click", listed(name)), ("press", "Enter")

    def menu(name, *entries):
        chosen = (("click", f".lm-Menu-itemLabel:text-is('{entry}')") for entry in entries)
        closed = [("press", "Escape")] * 2
        return *closed, ("click", f".lm-MenuBar-itemLabel:text-is('{name}')"), *chosen

    yield "todo.txt", ("goto", "/lab?reset"), ("wait", listed("todo.txt"), "90000")
    yield "note 5.txt", *opened("notes")
    yield "2019.txt", *opened("old")
    yield "sales.csv", home, *opened("data")
    yield "report-001.txt", home, *opened("reports")
    yield "report-120.txt", ("click", ".jp-DirListing-headerItem.jp-id-name")
    yield "report-007.txt", ("click", "[data-command='filebrowser:toggle-file-filter']"), ("fill", box, "007")
    for number in range(11, 14):
        yield f"report-0{number}.txt", ("fill", box, f"0{number}")
    yield "Kernels", ("fill", box, ""), ("click", ".jp-SideBar [data-id=jp-running-sessions]")
    yield "No Headings", ("click", ".jp-SideBar [data-id=table-of-contents]")
    yield "edit properties of a selected notebook", ("click", ".jp-SideBar [data-id=jp-property-inspector]")
    yield (
        "Copy Download Link",
        ("click", ".jp-SideBar [data-id=filebrowser]"),
        home,
        ("click", listed("todo.txt"), "--button", "right"),
    )
    for wanted, *path in JUPYTER_MENUS:
        yield wanted, *menu(*path)
    yield "Contributor List", *menu("Help", "About JupyterLab")
    palette, search_box = menu("View", "Activate Command Palette"), ".lm-CommandPalette-input"
    yield (
        "Use Theme: JupyterLab Dark",
        ("click", ".jp-Dialog-button"),
        *palette,
        ("fill", search_box, "theme"),
    )
    yield "Open Workspace", ("fill", search_box, "workspace")
    yield "JSON Settings Editor", *menu("Settings", "Settings Editor")
    for form, wanted in JUPYTER_SETTINGS.items():
        yield wanted, ("click", f".jp-PluginList-entry-label-text:text-is('{form}')")
    files = {
        "todo.txt": "Water the plants",
        "README.md": "Notes, data and reports",
        "notes/note 3.txt": "Note 3",
    }
    files |= {"notes/old/2019.txt": "An old note", "reports/report-042.txt": "Report 42"}
    for path, wanted in files.items():
        yield wanted, ("goto", f"/lab/tree/{quote(path)}?reset"), ("wait", ".cm-line >> nth=0", "90000")


TOURS = {tour.__name__: tour for tour in (gitea, django, wagtail, datasette, jupyterlab)}
