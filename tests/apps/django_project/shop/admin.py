from django.contrib import admin

from .models import Customer, Label, Order

admin.site.register(Label, search_fields=("name",))


@admin.register(Customer)
class CustomerAdmin(admin.ModelAdmin):
    list_display = ("name", "email", "city", "tier", "active", "label_names")
    list_editable = ("tier", "active")
    list_filter = ("tier", "active", "city", "labels")
    list_per_page = 50
    search_fields = ("name", "email")
    filter_horizontal = ("labels",)
    actions = ("deactivate",)

    def get_queryset(self, request):
        return super().get_queryset(request).prefetch_related("labels")

    @admin.display(description="Labels")
    def label_names(self, customer):
        return ", ".join(map(str, customer.labels.all()))

    @admin.action(description="Deactivate selected customers")
    def deactivate(self, request, queryset):
        self.message_user(request, f"{queryset.update(active=False)} deactivated.")


@admin.register(Order)
class OrderAdmin(admin.ModelAdmin):
    list_display = ("reference", "customer", "quantity", "status", "due")
    list_filter = ("status",)
    list_per_page = 25
    search_fields = ("reference", "customer__name")
    autocomplete_fields = ("customer",)
    date_hierarchy = "due"
    actions = ("mark_shipped",)

    @admin.action(description="Mark selected orders as shipped")
    def mark_shipped(self, request, queryset):
        self.message_user(request, f"{queryset.update(status='shipped')} marked as shipped.")
