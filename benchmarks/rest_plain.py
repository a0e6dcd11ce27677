"""The usual way to serve a network: a plain DRF view, Pillow, torchvision and eager PyTorch.

benchmarks.rest runs it as `python -m benchmarks.rest_plain BUNDLE PORT`. It checks no key, keeps
no log and has no gate, all of which count in its favour.
"""

import logging
import sys
from pathlib import Path
from typing import Any

import django
import torch
import waitress
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import path
from PIL import Image
from torchvision import transforms

from cxrcore.inference.bundle import read_card
from cxrcore.inference.eager import load_network
from cxrcore.network import EndToEnd

urlpatterns = []


def main() -> None:
    settings.configure(
        ROOT_URLCONF=__name__,
        ALLOWED_HOSTS=["127.0.0.1"],
        REST_FRAMEWORK={"DEFAULT_AUTHENTICATION_CLASSES": [], "UNAUTHENTICATED_USER": None},
    )
    django.setup()
    from rest_framework.decorators import api_view
    from rest_framework.response import Response

    folder = Path(sys.argv[1])
    card = read_card(folder)
    network = EndToEnd(load_network(folder, card))
    side = card.recipe.image_size
    to_tensor = transforms.Compose([transforms.Resize((side, side)), transforms.PILToTensor()])

    @api_view(["POST"])
    def predict(request: Any) -> Response:
        pixels = to_tensor(Image.open(request.FILES["image"]).convert("L"))
        with torch.inference_mode():
            probabilities = network(pixels)[0].softmax(0)
        return Response(dict(zip(card.classes, probabilities.tolist(), strict=True)))

    urlpatterns.append(path("api/v1/predict", predict))
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    waitress.serve(get_wsgi_application(), host="127.0.0.1", port=int(sys.argv[2]))


if __name__ == "__main__":
    main()
