"""A new `cxr listen`, from the first C-STORE until a PACS in this process has the last result."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from pydicom import uid
from pynetdicom import AE, AllStoragePresentationContexts, evt

from benchmarks.everywhere.features import Feature
from benchmarks.everywhere.inputs import Inputs
from benchmarks.everywhere.meter import Cost, measure
from benchmarks.processes import CXR, serving

PATIENCE = 120  # seconds for each result

JOBS: dict[Feature, Callable[[Inputs, int], list[Path]]] = {
    Feature.PREDICT_ONE: lambda inputs, megapixels: [inputs.film(megapixels)],
    Feature.DICOM_RESULTS: lambda inputs, count: sorted(inputs.films(count).iterdir()),
}


def run(feature: Feature, inputs: Inputs, size: int) -> Cost:
    """A model must be published."""
    pacs, arrived = AE("PACS"), threading.Semaphore(0)
    pacs.supported_contexts = AllStoragePresentationContexts
    pacs.maximum_pdu_size = 0  # no limit, so that this side costs little
    pacs.add_requested_context(uid.ComputedRadiographyImageStorage, uid.ExplicitVRLittleEndian)

    def store(event: evt.Event) -> int:
        arrived.release()
        return 0

    def exchange(films: Sequence[Path]) -> None:
        association = pacs.associate("127.0.0.1", port, ae_title="CXRLAB")
        for film in films:
            assert association.send_c_store(film).Status == 0
        association.release()
        for _ in range(2 * len(films)):  # a report and a picture
            assert arrived.acquire(timeout=PATIENCE)

    films = JOBS[feature](inputs, size)
    server = pacs.start_server(
        ("127.0.0.1", 0), block=False, evt_handlers=[(evt.EVT_C_STORE, store)]
    )
    assert server
    peers = ("--allow", "PACS", "--send-to", f"PACS@127.0.0.1:{server.server_address[1]}")
    try:
        with serving(CXR, "listen", *peers, "--port") as (listener, port):
            exchange([inputs.film(1)])
            return measure(lambda: exchange(films), listener)
    finally:
        pacs.shutdown()
