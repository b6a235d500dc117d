from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models


class Label(models.Model):
    name = models.CharField(max_length=30, unique=True)

    class Meta:
        ordering = ("name",)

    def __str__(self):
        return self.name


class Customer(models.Model):
    TIERS = (("b", "Bronze"), ("s", "Silver"), ("g", "Gold"))

    name = models.CharField(max_length=60)
    email = models.EmailField(unique=True)
    city = models.CharField(max_length=40, blank=True)
    tier = models.CharField(max_length=1, choices=TIERS, default="b")
    active = models.BooleanField(default=True)
    labels = models.ManyToManyField(Label, blank=True)
    contract = models.FileField(upload_to="contracts", blank=True)
    notes = models.TextField(blank=True)

    class Meta:
        ordering = ("id",)

    def __str__(self):
        return self.name


class Order(models.Model):
    STATES = (("new", "New"), ("paid", "Paid"), ("shipped", "Shipped"))

    reference = models.CharField(max_length=20, unique=True)
    customer = models.ForeignKey(Customer, on_delete=models.CASCADE)
    quantity = models.IntegerField(default=1, validators=[MinValueValidator(1), MaxValueValidator(99)])
    status = models.CharField(max_length=10, choices=STATES, default="new")
    due = models.DateField(null=True, blank=True)

    class Meta:
        ordering = ("-id",)

    def __str__(self):
        return self.reference
