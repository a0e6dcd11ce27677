from cxrcore.colours import class_colours

NINE = ["COVID-19", "Atelectasis", "Cardiomegaly", "Effusion", "Infiltrate", "Mass", "Nodule"]
NINE += ["Pneumonia", "Pneumothorax"]


def test_a_class_keeps_its_colour_in_any_company_and_spelling():
    few, many = class_colours(["Covid-19", "Pneumonia", "Aardvark"]), class_colours(NINE)
    assert (few["Covid-19"], few["Pneumonia"]) == (many["COVID-19"], many["Pneumonia"])
    assert class_colours(NINE[::-1]) == many


def test_classes_differ_until_the_palette_runs_out():
    assert len(set(class_colours([*NINE, "No finding", "肺炎"]).values())) == 11
    assert len(class_colours(map(str, range(30)))) == 30
