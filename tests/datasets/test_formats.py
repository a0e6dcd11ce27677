import gzip
import json
import random

import pytest

from cxrcore.datasets import Read, read_dataset, survey
from cxrcore.errors import CxrError
from tests.datasets.build import boxes, labels, read, write

OURS = "image,patient,label,x_min,y_min,x_max,y_max\n"
MASS = [("Mass", 10, 20, 40, 60)]
COCO = {
    "images": [
        {"id": 7, "file_name": "a.png", "width": 100, "height": 80},
        {"id": 8, "file_name": "b.png", "width": 100, "height": 80},
    ],
    "categories": [{"id": 3, "name": "Mass"}],
    "annotations": [{"id": 1, "image_id": 7, "category_id": 3, "bbox": [10, 20, 30, 40]}],
}
VOC = """<annotation><filename>old.jpg</filename><size><width>100</width><height>80</height></size>
<object><name>Mass</name><bndbox><xmin>10</xmin><ymin>20</ymin><xmax>40</xmax><ymax>60</ymax>
</bndbox></object></annotation>"""
CVAT = """<annotations><version>1.1</version><image id="0" name="a.png" width="100" height="80">
<box label="Mass" xtl="10.00" ytl="20.00" xbr="40.00" ybr="60.00"/></image>
<image id="1" name="b.png" width="100" height="80"/></annotations>"""
YOLO = "1 0.25 0.5 0.3 0.5\n"
# One mass on a, and nothing on b.
FORMATS = {
    "cxrlab CSV": {"x.csv": OURS + "a.png,1,Mass,10,20,40,60\nb.png,2,No finding,,,,\n"},
    "COCO": {"annotations/x.json": json.dumps(COCO)},
    "Pascal VOC": {"Annotations/a.xml": VOC, "Annotations/b.xml": "<annotation/>"},
    "CVAT": {"annotations.xml": CVAT},
    "YOLO": {"labels/a.txt": YOLO, "labels/b.txt": "", "data.yaml": "names: [Cyst, Mass]"},
    "VinDr": {
        "train.csv": "image_id,class_name,class_id,rad_id,x_min,y_min,x_max,y_max\n"
        "a,Mass,8,R1,10.0,20.0,40.0,60.0\nb,No finding,14,R1,,,,\n"
    },
    "Table with guessed columns": {
        "t.txt": "Scan\tDiagnosis\tLeft\tTop\tW\tH\na\tMass\t10\t20\t30\t40\nb\tNo finding\n"
    },
}


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_is_recognised(tmp_path, format):
    samples, skipped = read(write(tmp_path, "images/a.png images/b.jpg", FORMATS[format]))
    assert survey(tmp_path).format == format
    assert labels(samples) == {"a": ("Mass",), "b": ("No finding",)}
    assert (boxes(samples["a"]), skipped) == (MASS, [])


@pytest.mark.parametrize("format", FORMATS)
def test_damaged_label_files_never_crash(tmp_path, format):
    chance, files = random.Random(0), FORMATS[format]
    pieces = [*'"<>{}[],;:\n\0-e9 ', "null", "1e999", "NaN", "", "[]", "&a;", "../"]
    write(tmp_path, "images/a.png")
    outcomes = set()
    for _ in range(40):
        name = chance.choice(sorted(files))
        at = chance.randrange(len(files[name]) + 1)
        text = files[name][:at] + chance.choice(pieces) + files[name][at + chance.randrange(4) :]
        try:
            [sample] = read_dataset(write(tmp_path, "", files | {name: text})).samples
        except CxrError:
            continue
        outcomes.add(len(sample.boxes))
        assert all(
            0 <= x0 < x1 <= 100 and 0 <= y0 < y1 <= 80 for _, x0, y0, x1, y1 in boxes(sample)
        )
    assert 1 in outcomes


def test_nih_boxes_beside_entries(tmp_path):
    files = {
        "BBox_List_2017.csv": "Image Index,Finding Label,Bbox [x,y,w,h],,,\n"
        "00000013_008.png,Infiltrate,10,20,30,40\n",
        "Data_Entry_2017.csv.gz": gzip.compress(
            b"Image Index,Finding Labels,Follow-up #,Patient ID,Patient Age,Patient Gender,"
            b"View Position,OriginalImage[Width,Height],\n"
            b"00000013_008.png,Effusion|Infiltration,8,13,058Y,M,AP,2500,2048,\n"
            b"00000014_000.png,No Finding,0,14,61,F,PA,2500,2048,\n"
        ),
    }
    samples, _ = read(write(tmp_path / "nih", "i/00000013_008.jpg i/00000014_000.jpg", files))
    ill, well = samples.values()
    assert (ill.labels, well.labels) == (("Effusion", "Infiltrate"), ("No Finding",))
    assert boxes(ill) == [("Infiltrate", 10, 20, 40, 60)]
    assert (ill.patient, ill.age, ill.sex, ill.view) == ("nih/13", 58, "M", "AP")


def test_cohen(tmp_path):
    table = """patientid,offset,finding,view,modality,filename
        2,0,"COVID-19, ARDS",PA,X-ray,a.jpeg
        2,3,Pneumonia/Viral/COVID-19,AP Supine,X-ray,b.png
        3,,todo,PA,X-ray,c.png
        4,,Unknown,PA,X-ray,d.png
        5,,,PA,X-ray,e.png
        6,,SARS,L,X-ray,side.png
        6,,SARS,Axial,CT,slice.png
        7,,SARS,PA,X-ray,absent.png"""
    names = [f"images/{stem}.png" for stem in (*"abcde", "side", "slice", "unlisted")]
    samples, skipped = read(write(tmp_path, names, {"metadata.csv": table}))
    expected = {"a": ("ARDS", "COVID-19"), "b": ("COVID-19",)}
    assert labels(samples) == expected | dict.fromkeys([*"cde", "unlisted"], ())
    for cause, line in zip(["line 9", "lateral", "CT"], skipped, strict=True):
        assert cause in line
    assert len(survey(tmp_path, all_views=True).entries) == 8


def test_rsna_ignores_the_sample_submission(tmp_path):
    files = {
        "labels.csv": "patientId,x,y,width,height,Target\na,10.0,20.0,30.0,40.0,1\nb,,,,,0\n",
        "submission.csv": "patientId,PredictionString\nc,0.5 0 0 100 100\n",
    }
    samples, skipped = read(write(tmp_path, "a.dcm b.dcm c.dcm", files))
    assert labels(samples) == {"a": ("Pneumonia",), "b": ("No finding",), "c": ()}
    assert boxes(samples["a"]) == [("Pneumonia", 10, 20, 40, 60)]
    assert "submission.csv" in skipped[0]


def test_siim_with_and_without_its_study_table(tmp_path):
    images = """id,boxes,label,StudyInstanceUID
        a_image,"[{'x': 10, 'y': 20}]",opacity 1 10 20 40 60 opacity 1 50 5 70 30,s1
        b_image,,none 1 0 0 1 1,s1
        c_image,,none 1 0 0 1 1,s2"""
    studies = (
        "id,Negative for Pneumonia,Typical Appearance,Indeterminate Appearance,"
        "Atypical Appearance\ns1_study,0,1,0,0\ns2_study,1,0,0,0\n"
    )
    write(tmp_path, "train/s1/x/a.dcm train/s1/y/b.dcm train/s2/z/c.dcm", {"image.csv": images})
    samples, _ = read(tmp_path)
    assert boxes(samples["a"]) == [("opacity", 10, 20, 40, 60), ("opacity", 50, 5, 70, 30)]
    assert samples["c"].labels == ("No finding",)
    samples, skipped = read(write(tmp_path, "", {"study.csv": studies}))
    typical = ("Typical Appearance",)
    assert labels(samples) == {"a": typical, "b": typical, "c": ("Negative for Pneumonia",)}
    assert (len(samples["a"].boxes), skipped) == (2, [])
    assert samples["a"].patient == samples["b"].patient != samples["c"].patient


def test_readers_are_kept_and_vote(tmp_path):
    rows = ["a,Mass,1,1,9,9,R1", "a,No finding,,,,,R2", "b,Flu,,,,,R1"]
    rows += ["b,Normal,,,,,R2", "b,Normal,,,,,R3"]
    table = "\n".join(["image,label,x_min,y_min,x_max,y_max,reader", *rows])
    samples, _ = read(write(tmp_path, "a.png b.png", {"x.csv": table}))
    assert labels(samples) == {"a": ("Mass",), "b": ("No finding",)}
    assert samples["a"].reads == (Read("R1", ("Mass",)), Read("R2", ("No finding",)))
    assert samples["a"].boxes[0].reader == "R1"


def test_boxes_are_clipped_or_refused_by_row(tmp_path):
    rows = ["a,1,Mass,-3,20,104,60", "b,2,Mass,10,20,10,60", "c,3,Mass,50,20,400,60"]
    rows += ["d,4,Mass,10,x,40,60", "e,5,Mass,0.1,0.2,0.4,0.6", "f,6,Mass,10,5,20,5,40,60"]
    names = [f"{stem}.png" for stem in "abcdef"]
    samples, skipped = read(write(tmp_path, names, {"x.csv": OURS + "\n".join(rows)}))
    assert boxes(samples["a"]) == [("Mass", 0, 20, 100, 60)]
    assert all((samples[stem].labels, samples[stem].boxes) == (("Mass",), ()) for stem in "bcde")
    causes = ["no area", "far outside", "four numbers", "fractions", "9 cells"]
    for number, (cause, line) in enumerate(zip(causes, sorted(skipped), strict=True), 3):
        assert line.startswith(f"x.csv, line {number}")
        assert cause in line


def test_boxes_drawn_on_another_size_are_scaled_unless_the_shape_differs(tmp_path):
    halved = VOC.replace(">100<", ">50<").replace(">80<", ">40<").replace(">60<", ">30<")
    turned = VOC.replace(">100<", ">64<")
    samples, skipped = read(write(tmp_path, "a.png b.png", {"a.xml": halved, "b.xml": turned}))
    assert boxes(samples["a"]) == [("Mass", 20, 40, 80, 60)]
    assert "drawn on a 64×80 image" in skipped[0]


def test_darknet_lists_polygons_and_tags(tmp_path):
    files = {
        "obj.names": "Cyst\nMass\n",
        "obj_train_data/a.txt": "1 0.1 0.25 0.4 0.25 0.2 0.75\n",
        "train.txt": "data/obj_train_data/a.png\n",
    }
    [sample] = read_dataset(write(tmp_path / "yolo", "obj_train_data/a.png", files)).samples
    assert (boxes(sample), sample.split) == (MASS, "train")
    cvat = """<annotations><image name="a.png"><polygon label="Mass" points="10,20;40,20;20,60"/>
        </image><image name="b.png"><tag label="Flu"/></image></annotations>"""
    samples, _ = read(write(tmp_path / "cvat", "a.png b.png", {"x.xml": cvat}))
    assert (boxes(samples["a"]), samples["b"].labels) == (MASS, ("Flu",))


def test_the_same_labels_in_two_formats_count_once(tmp_path):
    write(tmp_path, "images/a.png images/b.png", FORMATS["YOLO"] | FORMATS["COCO"])
    assert boxes(read(tmp_path)[0]["a"]) == MASS


def test_names_are_matched_only_when_unique(tmp_path):
    table = "image,label\nC:\\scans\\a.PNG,A\nb,A\nx/c.png,A\ny/c.png,B\nz/d.png,B\n"
    write(tmp_path, "x/a.jpg x/b.png y/b.png x/c.png y/d.png z/e.png", {"t.csv": table})
    dataset = read_dataset(tmp_path)
    assert [s.name for s in dataset.samples if s.labels] == ["x/a.jpg", "x/c.png"]
    assert ["ambiguous" in item.reason for item in dataset.skipped] == [True, False, False]


def test_a_label_file_takes_only_its_images_and_names_their_sources(tmp_path):
    table = "image,patient,label,source\nset/a.png,1,A,north\nset/b.png,1,=SUM(A1),south\n"
    write(tmp_path, "set/a.png set/b.png set/c.png other/d.png", {"set.csv": table})
    samples, skipped = read(tmp_path / "set.csv")
    assert [(s.patient, s.source, *s.labels) for s in samples.values()] == [
        ("north/1", "north", "A"),
        ("south/1", "south", "=SUM(A1)"),
    ]
    assert skipped == ["set/c.png: The label file does not list it."]


def test_a_table_of_patients_beside_class_folders(tmp_path):
    write(tmp_path, "A/a.png B/b.png", {"who.csv": "file,subject\na.png,007\nb.png,7.0\n"})
    samples, _ = read(tmp_path)
    assert labels(samples) == {"a": ("A",), "b": ("B",)}
    assert samples["a"].patient == samples["b"].patient


def test_an_unknown_table_is_mapped_by_the_user(tmp_path):
    write(tmp_path, "a.png", {"t.csv": "Bild;Befund\na.png;Erguss\n"})
    table = survey(tmp_path).table
    assert (table.headers, table.columns) == (("Bild", "Befund"), {"image": "Bild"})
    with pytest.raises(CxrError, match="No column holds a class, among: Bild, Befund"):
        read(tmp_path)
    assert survey(tmp_path, columns={"label": "Befund"}).entries[0].labels == ("Erguss",)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "image,label\na,A".encode("utf-16"), "UTF-8"),
        ("t.xlsx", b"PK", "CSV"),
        ("labels.txt", "a.png covid", "no header"),
        ("t.csv", "image,label\nelse.png,A", "else.png.*not found"),
        ("t.csv", "image,label,x_min,y_min\na,A,1,2", "four columns"),
    ],
)
def test_unusable_labels_are_an_error_not_an_unlabelled_dataset(tmp_path, name, content, cause):
    with pytest.raises(CxrError, match=cause):
        read(write(tmp_path, "a.png", {name: content}))


WHO = "file,subject\na.png,Müller\nb.png,Müller\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("who.csv", WHO.encode("cp1252")),
        ("who.txt", WHO.replace(",", "\t").encode("utf-16")),
        ("who.csv", WHO.replace("a.png", '"a.png')),
        ("who.csv.gz", gzip.compress(WHO.encode(), mtime=0)[:-9]),
        ("who.xlsx", b"PK"),
        ("who.csv", "a.png,7\nb.png,7\n"),
    ],
)
def test_an_unreadable_table_stops_an_import_that_lacks_patients(tmp_path, name, content):
    with pytest.raises(CxrError, match=f"(?s){name}: .*may name the patients"):
        read(write(tmp_path / "unknown", "A/a.png B/b.png", {name: content}))
    named = "A/00000001_000.png B/00000002_000.png"
    samples, [skipped] = read(write(tmp_path / "known", named, {name: content}))
    assert (len(samples), skipped.partition(":")[0]) == (2, name)


def test_files_that_cannot_hide_patients_stop_nothing(tmp_path):
    files = {"t.xlsx": b"PK", "t.csv": "file,age\na.png,4", "empty.csv": "", "sums.csv": "a,b\n1,2"}
    samples, skipped = read(write(tmp_path, "A/a.png B/b.png", files | {"notes.txt": b"caf\xe9"}))
    assert (labels(samples), len(skipped)) == ({"a": ("A",), "b": ("B",)}, 4)


@pytest.mark.parametrize(
    "files",
    [
        {"who.csv": "Bild;Patient\na;P7\nb;p7\n"} | FORMATS["COCO"],
        {"who.csv": "image,patient,label,x_min\na,7,A,1\nb,7,B,1\n"},
        {"who.csv": "Datei;Case;Patienten-ID\na;1;7\nb;2;7\n"},
        {"who.csv": "file,patient,x_min\na,7,1\nb,7,1\n"},
    ],
)
def test_a_table_that_gives_no_labels_still_gives_its_patients(tmp_path, files):
    samples, _ = read(write(tmp_path, "A/a.png B/b.png", files))
    assert samples["a"].patient == samples["b"].patient


def test_a_table_of_views_beside_other_labels_leaves_out_laterals(tmp_path):
    files = {"views.csv": "file,view\na.png,PA\nb.png,L\n"} | FORMATS["COCO"]
    assert read(write(tmp_path, "a.png b.png", files))[1] == ["b.png: A lateral view."]


def test_yolo_classes_are_not_numbered_when_their_names_are_unreadable(tmp_path):
    files = FORMATS["YOLO"] | {"data.yaml": "names:\n\t0: Cyst\n\t1: Mass"}
    with pytest.raises(CxrError, match=r"data\.yaml: .* line 2"):
        read(write(tmp_path, "images/a.png images/b.png", files))


@pytest.mark.parametrize("format", ["cxrlab CSV", "Pascal VOC", "CVAT", "YOLO"])
def test_pasted_class_names_are_tidied(tmp_path, format):
    pasted = "E\u0301panchement\xa0droit"
    files = {name: text.replace("Mass", pasted) for name, text in FORMATS[format].items()}
    samples, _ = read(write(tmp_path, "images/a.png images/b.png", files))
    assert samples["a"].labels == ("Épanchement droit",)
