from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from cxrcore.inference.predictor import Predictor
from portal import storage
from portal.clinic.management.setup import PROJECT_HELP, ready_project
from portal.clinic.services.publishing import publish
from portal.experiments.bundles import forget_local_folder, store_bundle


def sensitivity(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    return name, float(value)


class Command(BaseCommand):
    help = "Publish a model bundle. It answers from the next request, with no restart."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("model", type=Path, help="A bundle's folder, such as RUN/final.")
        parser.add_argument("--name", default="", help="By default, that of the default model.")
        parser.add_argument("--reason", default="", help="Why the release gate may be overruled.")
        parser.add_argument(
            "--sensitivity",
            type=sensitivity,
            action="append",
            default=[],
            metavar="CLASS=0.95",
            help="Choose the class's threshold to find this share of its validation images.",
        )
        parser.add_argument("--project", help=PROJECT_HELP)

    def handle(self, model: Path, name: str, reason: str, **options: Any) -> None:
        Predictor(model)  # so that a damaged bundle is named by the user's own path
        bundle = store_bundle(ready_project(options["project"]), model)
        try:
            release = publish(
                bundle, name, sensitivities=dict(options["sensitivity"]), reason=reason
            )
        except BaseException:
            storage.delete_folder(bundle.prefix)
            forget_local_folder(bundle)
            bundle.delete()
            raise
        self.stdout.write(f"Published {release} in {bundle.project}. Every answer says:")
        self.stdout.write("\n".join(f"• {limit}" for limit in release.limits))
