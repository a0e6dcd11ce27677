from django.apps import AppConfig
from django.db.models.signals import post_save


class AnnotationConfig(AppConfig):
    name = "portal.annotation"

    def ready(self) -> None:
        from portal.annotation.services.blinding import blind_returning_member
        from portal.annotation.services.studies import follow_renaming
        from portal.datasets.services import classes_renamed

        post_save.connect(blind_returning_member, sender="accounts.Membership")
        classes_renamed.connect(follow_renaming)
