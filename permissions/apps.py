from django.apps import AppConfig
from django.db.backends.signals import connection_created

from lorecore.statements import keep_plans


class PermissionsConfig(AppConfig):
    name = "permissions"

    def ready(self) -> None:
        connection_created.connect(keep_plans)
