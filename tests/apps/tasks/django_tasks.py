# ruff: noqa: RUF012

from tests.apps.tasks.task import Ref, Task, button, field

TIERS = {"b": "Bronze", "s": "Silver", "g": "Gold"}
ROWS = "#result_list tbody tr"


def add_customer(django, name, tier="b"):
    email = f"{len(django.customers())}.{name.encode().hex()}@example.com"
    blank = {"city": "", "contract": "", "notes": ""}
    return django.insert("shop_customer", name=name, email=email, tier=tier, active=True, **blank)


def add_order(django, reference, customer, quantity):
    fields = {"reference": reference, "customer_id": customer, "quantity": quantity, "status": "new"}
    return django.insert("shop_order", **fields)


class SearchCustomers(Task):
    """Find customers by name, with their tiers"""

    is_short = is_checked_live = True
    steps = [
        ("goto", "/admin/shop/customer/"),
        ("fill", field("Search"), "Costa"),
        ("click", button("Search")),
        ("extract", ROWS, "name=.field-name", "tier=.field-tier select@label"),
    ]
    params = {"name": "Costa"}

    def attempt(self, skill, n):
        name = ("Novak", "Müller", "O'Neil", "Haddad", "Zoë")[n % 5]
        add_customer(self.app, f"New{n} {name}", "g")
        wanted = [(one["name"], TIERS[one["tier"]]) for one in self.app.customers() if name in one["name"]]
        assert skill.rows(name=name) == wanted
        if n == 1:
            assert skill.rows(name="Nobody") == []


class OneCustomer(Task):
    """Read a customer by id"""

    steps = [
        ("goto", "/admin/shop/customer/47/change/"),
        ("extract", "#content", "name=h2", "tier=#id_tier@label", "labels=all:#id_labels_to option"),
    ]
    params = {"id": 47}

    def attempt(self, skill, n):
        number, tier = 60 + n, "bsg"[n % 3]
        self.app.execute("UPDATE shop_customer SET name = ?, tier = ? WHERE id = ?", f"Re {n}", tier, number)
        assert skill.rows(id=number) == [(f"Re {n}", TIERS[tier], self.app.labels_of(number))]

    def failures(self, skill):
        skill.must_fail(id=9999)


class NewestOrder(Task):
    """Open the newest order and read it"""

    steps = [
        ("goto", "/admin/shop/order/"),
        ("click", Ref(r'\[link\] "ORD-')),
        ("extract", "#order_form", "reference=#id_reference", "quantity=#id_quantity"),
    ]

    def attempt(self, skill, n):
        add_order(self.app, f"NEW-{n}", n, 10 + n)
        newest = self.app.orders()[0]
        assert skill.rows() == [(newest["reference"], str(newest["quantity"]))]


class OrdersInDetail(Task):
    """List a customer's orders, with what each order's page says"""

    steps = [
        ("goto", "/admin/shop/order/?q=Kofi+Berg"),
        ("extract", ROWS, "reference=.field-reference", "url=.field-reference a@href"),
        ("details", "url", "status=#id_status@label", "quantity=#id_quantity"),
    ]
    params = {"customer": "Kofi Berg"}

    def attempt(self, skill, n):
        customer = add_customer(self.app, name := f"Buyer{n}x Ltd")
        for quantity in 3, 4:
            add_order(self.app, f"B{n}-{quantity}", customer, quantity + n)
        orders = [one for one in self.app.orders() if one["customer_id"] == customer]
        wanted = [(one["reference"], one["status"].title(), str(one["quantity"])) for one in orders]
        assert [(reference, *rest) for reference, _, *rest in skill.rows(customer=name)] == wanted


class AddCustomer(Task):
    """Add a customer"""

    writes = True
    steps = [
        ("goto", "/admin/shop/customer/add/"),
        ("fill", field("Name"), "Tess Walker"),
        ("fill", field("Email"), "tess@example.com"),
        ("select", field("Tier"), "Silver"),
        ("click", button("Save")),
    ]
    params = {"name": "Tess Walker", "email": "tess@example.com", "tier": "Silver"}

    def attempt(self, skill, n):
        name, email, tier = f"Åsa & Sons {n}", f"asa+{n}@example.com", "sgb"[n % 3]
        skill.run(name=name, email=email, tier=TIERS[tier])
        found = self.app.rows("SELECT name, tier FROM shop_customer WHERE email = ?", email)
        assert found == [{"name": name, "tier": tier}]

    def failures(self, skill):
        skill.must_fail(name="A twin", email="customer1@example.com", tier="Gold")


class AddOrder(Task):
    """Add an order for a customer"""

    writes = is_short = True
    steps = [
        ("goto", "/admin/shop/order/add/"),
        ("fill", field("Reference"), "WEB-7001"),
        ("click", Ref(r"\[combobox\]")),
        ("type", "Priya Lind"),
        ("click", Ref(r'\[option\] "Priya Lind"')),
        ("fill", field("Quantity"), "12"),
        ("click", button("Save")),
    ]
    params = {"reference": "WEB-7001", "customer": "Priya Lind", "quantity": 12}

    def attempt(self, skill, n):
        customer = add_customer(self.app, name := f"Shop{n} O'Hara")
        skill.run(reference=f"RUN-{n}", customer=name, quantity=20 + n)
        found = self.app.rows("SELECT customer_id, quantity FROM shop_order WHERE reference = ?", f"RUN-{n}")
        assert found == [{"customer_id": customer, "quantity": 20 + n}]

    def failures(self, skill):
        skill.must_fail(reference="RUN-0", customer="Ada Abara", quantity=500)
        skill.must_fail(reference="RUN-0", customer="Nobody Known", quantity=5)


class DeleteCustomer(Task):
    """Delete a customer"""

    writes = is_short = True
    steps = [("goto", "/admin/shop/customer/200/delete/"), ("click", button("Yes, I’m sure"))]
    params = {"id": 200}

    def attempt(self, skill, n):
        before = self.app.customers()
        skill.run(id=200 + n)
        assert self.app.customers() == [one for one in before if one["id"] != 200 + n] != before

    def failures(self, skill):
        skill.must_fail(id=200)


TASKS = [SearchCustomers, OneCustomer, NewestOrder, OrdersInDetail, AddCustomer, AddOrder, DeleteCustomer]
