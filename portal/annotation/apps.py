from django.apps import AppConfig
from django.db.models.signals import post_save


class AnnotationConfig(AppConfig):
    name = "portal.annotation"

    def ready(self) -> None:
        from portal.annotation.services.blinding import blind_returning_member

        post_save.connect(blind_returning_member, sender="accounts.Membership")
