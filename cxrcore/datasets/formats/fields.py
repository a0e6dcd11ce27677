"""What a table's columns can hold."""

from dataclasses import dataclass

# Each field: what it holds, and the headers that it goes by, the likeliest first.
_KNOWN = {
    "image": (
        "Image file",
        "image filename imagename imagepath filepath file path imagefile imageid imageindex img "
        "imgname imgpath imgid xrayimagename dicomid sopinstanceuid name id",
    ),
    "label": (
        "Class or finding",
        "label labels classname class finding findings findinglabel findinglabels diagnosis "
        "category disease pathology condition dx target",
    ),
    "patient": (
        "Patient",
        "patient patientid patientno patientnumber subject subjectid pid mrn",
    ),
    "x_min": ("Box left", "xmin left bboxx x0 x1 x"),
    "y_min": ("Box top", "ymin top bboxy y0 y1 y"),
    "x_max": ("Box right", "xmax right x2 x1"),
    "y_max": ("Box bottom", "ymax bottom y2 y1"),
    "width": ("Box width, in place of right", "bboxw bboxwidth boxwidth w width"),
    "height": ("Box height, in place of bottom", "bboxh bboxheight boxheight h height"),
    "reader": ("Reader", "reader readerid radid radiologist annotator rater"),
    "source": ("Source", "source"),
    "view": ("View", "view viewposition projection"),
    "modality": ("Modality", "modality"),
    "sex": ("Sex", "sex gender patientsex patientgender"),
    "age": ("Age", "age patientage ageyears"),
    "split": ("Given split", "split subset partition set"),
}
FIELDS = {field: title for field, (title, _) in _KNOWN.items()}
HEADERS = {field: names.split() for field, (_, names) in _KNOWN.items()}


@dataclass(frozen=True)
class GuessedTable:
    """A table in no known format, and how it was read. The user can confirm or map it."""

    name: str
    headers: tuple[str, ...]
    columns: dict[str, str]
    problem: str = ""  # why it gave no labels
