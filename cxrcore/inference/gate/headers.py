"""What a DICOM header can rule out. It never rules an image in: headers are often wrong."""

import re

from cxrcore.imaging import Radiograph

# Digitised film and converted files come as "other" or "secondary capture".
RADIOGRAPHY = {"", "CR", "DX", "DR", "RG", "OT", "SC"}
SIDE_VIEWS = re.compile(r"^(LL|RL|[LR]LD|[LR][LAP]O)$|LAT|OBL")
# Sites write "chest" in many ways and languages, so only a part known to be another is refused.
OTHER_PARTS = re.compile(
    r"ABDOMEN|ANKLE|ARM|BREAST|CALCANEUS|CLAVICLE|COCCYX|ELBOW|EXTREMITY|FEMUR|FINGER|FOOT|HAND"
    r"|HEAD|HIP|HUMERUS|JAW|KNEE|LEG|NECK|PELVIS|SHOULDER|SKULL|SPINE|THIGH|THUMB|TOE|WRIST"
)
CHEST = re.compile(r"CHEST|THORA|LUNG")


def header_objection(radiograph: Radiograph) -> str | None:
    header = radiograph.header
    modality, part, view = (
        text.upper() for text in (header.modality, header.body_part, header.view)
    )
    if modality not in RADIOGRAPHY:
        return f"The header gives the modality as {modality}. Send a chest radiograph (CR or DX)."
    if (other := OTHER_PARTS.search(part)) and not CHEST.search(part):
        return f"The header gives the body part as {other[0].lower()}. Send a chest radiograph."
    if SIDE_VIEWS.search(view):
        return f"The header gives the view as {view}. Send a frontal view (PA or AP)."
    return None
