"""Read chest radiographs, cross-validate models on them, and predict with the result."""

import os

# Several dependencies report usage unless told otherwise before they are imported.
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", OPENVINO_TELEMETRY_OPTOUT="1", NNCF_CI="1")

DISCLAIMER = "cxrlab is research software, not a medical device."
