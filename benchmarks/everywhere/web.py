"""Pages and REST, from the first request until the job is done and its result fetched.

A page is sent the requests that a browser sends; `viewer` and `dashboard` time the browser itself.
Where a page and an endpoint only queue the same job, one of them stands for both.
"""

from collections.abc import Callable

from benchmarks.everywhere.features import Feature
from benchmarks.everywhere.inputs import CHANGES, MODEL, PRESET
from benchmarks.everywhere.meter import Work
from benchmarks.everywhere.site import Site, read_files


def _view(site: Site, megapixels: int) -> Work:
    image = site.dataset(site.inputs.film(megapixels).parent).items.get().image
    return lambda: site.page("GET", f"images/{image.sha256}/pixels")


def _import(site: Site, count: int) -> Work:
    folder = site.inputs.images(count)
    return lambda: site.call("GET", site.dataset(folder).get_absolute_url())


def _export(site: Site, count: int) -> Work:
    dataset = site.dataset(site.inputs.images(count))

    def work() -> None:
        site.page("POST", f"datasets/{dataset.pk}/export/", data={"format": "csv"})
        site.finish_jobs()
        site.page("GET", f"exports/{dataset.exports.get().pk}/")

    return work


def _train(site: Site, count: int) -> Work:
    dataset = site.dataset(site.inputs.images(count))
    launch = {"dataset": dataset.pk, "recipe": {"model": MODEL, "preset": PRESET, **CHANGES}}
    return lambda: (site.api("POST", "experiments", json=launch), site.finish_jobs())


def _evaluate(site: Site, count: int) -> Work:
    site.warm_model()
    site.dataset(site.inputs.images(count))
    return lambda: site.evaluation(count)


def _dashboard(site: Site, count: int) -> Work:
    evaluation = site.evaluation(count)
    paths = (f"evaluations/{evaluation.pk}/", f"results/{evaluation.results_id}/images/")
    return lambda: [site.page("GET", path) for path in paths]


def _report(site: Site, count: int) -> Work:
    results = f"results/{site.evaluation(count).results_id}"
    return lambda: [site.api("GET", path) for path in (results, f"{results}/images")]


def _predict_on_page(site: Site, megapixels: int) -> Work:
    site.warm_model()
    files = {"images": site.inputs.film(megapixels).read_bytes()}
    return lambda: site.page("POST", "clinic/predict/", files=files)


def _predict(site: Site, megapixels: int) -> Work:
    site.warm_model()
    files = {"image": site.inputs.film(megapixels).read_bytes()}
    return lambda: site.clinic("POST", "predict", files=files)


def _batch_on_page(site: Site, count: int) -> Work:
    site.warm_model()
    files = [("images", file) for file in read_files(site.inputs.images(count)).items()]

    def work() -> None:
        site.page("POST", "clinic/predict/", files=files)
        site.finish_jobs()
        site.call("GET", site.project.batches.latest("created").get_absolute_url())

    return work


def _batch(site: Site, count: int) -> Work:
    site.warm_model()
    files = {"images": ("images.zip", site.inputs.zipped(count).read_bytes())}

    def work() -> None:
        batch = site.clinic("POST", "batches", files=files)
        site.finish_jobs()
        assert len(site.clinic("GET", f"batches/{batch['id']}")["results"]) == count

    return work


def _dicom_results(site: Site, count: int) -> Work:
    site.warm_model()
    films = read_files(site.inputs.films(count)).values()
    return lambda: [
        len(site.clinic("POST", "predict", files={"image": film}, data={"dicom": True})["dicom"])
        for film in films
    ]


def _reading(site: Site, count: int) -> Work:
    dataset = site.dataset(site.inputs.images(count))
    form = {"name": dataset.name, "images": "all", "classes": "COVID-19", "min_iou": 0.5}
    form |= {"readers": site.manager.pk, "reads_per_image": 1}

    def work() -> None:
        site.page("POST", f"reading/new?dataset={dataset.pk}", data=form)
        study = site.project.reading_studies.get(dataset=dataset)
        site.page("GET", f"reading/{study.pk}/room")

    return work


PAGES: dict[Feature, Callable[[Site, int], Work]] = {
    Feature.VIEW: _view,
    Feature.IMPORT: _import,
    Feature.EXPORT: _export,
    Feature.REPORT: _dashboard,
    Feature.PREDICT_ONE: _predict_on_page,
    Feature.PREDICT_MANY: _batch_on_page,
    Feature.READING: _reading,
}
REST: dict[Feature, Callable[[Site, int], Work]] = {
    Feature.TRAIN: _train,
    Feature.EVALUATE: _evaluate,
    Feature.REPORT: _report,
    Feature.PREDICT_ONE: _predict,
    Feature.PREDICT_MANY: _batch,
    Feature.DICOM_RESULTS: _dicom_results,
}
