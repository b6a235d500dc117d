from datetime import date, timedelta
from itertools import product

from django.contrib.auth.models import Group, User
from django.core.files.base import ContentFile
from django.db import transaction

from .models import Customer, Label, Order

GIVEN = "Ada Bruno Chen Dara Emil Farah Gus Hana Ivo Jana Kofi Lucía Milo Nia Otto Priya Quinn Rosa Sven Zoë"
FAMILY = "Abara Berg Costa Dubois Eze Fischer García Haddad Ito Jensen Kowal Lind Müller Novak O'Neil"
CITIES = ["Lisbon", "Oslo", "Nairobi", "Osaka", "Quito", "São Paulo", "Tallinn"]


@transaction.atomic
def seed(username, password):
    User.objects.create_superuser(username, f"{username}@example.com", password)
    User.objects.create_user("omar", "omar@example.com", password, is_active=False)
    Group.objects.create(name="Sales")
    labels = [Label.objects.create(name=name) for name in ("newsletter", "partner", "overdue", "vip")]
    for n, (family, given) in enumerate(product(FAMILY.split(), GIVEN.split()), 1):
        customer = Customer.objects.create(
            name=f"{given} {family}",
            email=f"customer{n}@example.com",
            city=CITIES[n % 7],
            tier="bsg"[n % 3],
            active=n % 10 != 0,
        )
        customer.labels.set(label for bit, label in enumerate(labels) if n >> bit & 1)
    Customer.objects.get(id=1).contract.save("contract-1.txt", ContentFile(b"Terms for Ada Abara\n"))
    for n in range(1, 121):
        Order.objects.create(
            reference=f"ORD-{n:04}",
            customer_id=n * 7 % 150 + 1,
            quantity=n % 9 + 1,
            status=Order.STATES[n % 3][0],
            due=date(2025, 1, 1) + timedelta(days=3 * n),
        )
