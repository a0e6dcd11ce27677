"""The listener in this process, between a pynetdicom sender and a pynetdicom PACS."""

import io
import logging
from contextlib import ExitStack

import pydicom
import pytest
from pydicom import uid
from pynetdicom import AE, evt

from cxrcore.errors import CxrError
from portal.clinic import listener
from portal.clinic.listener.peers import Peer
from portal.clinic.listener.spool import Spool
from portal.clinic.models import Call
from portal.clinic.services import clinics, publishing
from tests.inference.films import chest, dicom, noise
from tests.support import free_port, wait_until

pytestmark = pytest.mark.django_db(transaction=True)

RESULTS = [uid.ComprehensiveSRStorage, uid.SecondaryCaptureImageStorage]


class Ward:
    def __init__(self, clinic, home, stack):
        self.clinic, self.home, self.stack = clinic, home, stack
        self.me = Peer("CXRLAB", "127.0.0.1", free_port())
        self.pacs = Peer("PACS", "127.0.0.1", free_port())
        self.received, self.status = [], 0

    def listening(self, *callers):
        return listener.listening(self.me, callers or [Peer("XRAY")], self.pacs, self.clinic)

    def start_pacs(self):
        def store(event):
            self.received.append(event.encoded_dataset())
            return self.status

        entity = AE("PACS")
        for sop_class in RESULTS:
            entity.add_supported_context(sop_class)
        entity.start_server(self.pacs[1:], block=False, evt_handlers=[(evt.EVT_C_STORE, store)])
        self.stack.callback(entity.shutdown)

    def send(self, data, title="XRAY", to="CXRLAB"):
        """The C-STORE's status, or None if the association is refused."""
        dataset, entity = pydicom.dcmread(io.BytesIO(data)), AE(title)
        entity.add_requested_context(dataset.SOPClassUID, dataset.file_meta.TransferSyntaxUID)
        association = entity.associate(*self.me[1:], ae_title=to)
        status = association.send_c_store(dataset).Status if association.is_established else None
        association.release()
        return status

    def spooled(self, box="*"):
        return list(self.home.glob(f"spool/*/{box}/*.dcm"))


@pytest.fixture
def ward(project, settings, monkeypatch):
    monkeypatch.setattr(listener, "LONGEST_WAIT", 0.2)
    with ExitStack() as stack:
        yield Ward(clinics.add_clinic(project, "North"), settings.CXR_HOME, stack)


def test_results_reach_the_pacs_and_are_never_predicted_again(release, ward, caplog):
    caplog.set_level(logging.INFO)
    ward.start_pacs()
    with ward.listening():
        assert ward.send(dicom(noise())) == ward.send(dicom(chest())) == 0
        wait_until(lambda: len(ward.received) == 2 and not ward.spooled())
        assert [ward.send(result) for result in ward.received] == [0, 0]
        assert not ward.spooled()
    assert [pydicom.dcmread(io.BytesIO(data)).SOPClassUID for data in ward.received] == RESULTS
    log = Call.objects.values_list("caller", "channel", "outcome").reverse()
    assert list(log) == [("XRAY", "dicom", "rejected"), ("XRAY", "dicom", "ok")]
    assert "MRN" not in caplog.text


def test_an_image_outlasts_no_model_a_restart_and_a_failing_pacs(bundle, ward):
    with ward.listening():
        assert ward.send(dicom(chest())) == 0
    (waiting,) = ward.spooled("inbox")
    assert waiting.stat().st_mode & 0o077 == waiting.parent.stat().st_mode & 0o077 == 0
    with ward.listening():
        publishing.publish(bundle)
        wait_until(lambda: not ward.spooled("inbox"))
        ward.status = 0xA700
        ward.start_pacs()
        wait_until(lambda: len(ward.received) > 2)
        assert len(ward.spooled("outbox")) == 2
        ward.status = 0
        wait_until(lambda: not ward.spooled())
    assert Call.objects.count() == 1


def test_only_allowed_callers_are_let_in(ward, caplog):
    film = dicom(chest())
    with ward.listening(Peer("XRAY", "127.0.0.1"), Peer("AWAY", "127.0.0.2")):
        assert ward.send(film, title="OTHER") is None
        assert ward.send(film, title="AWAY") is None
        assert ward.send(film, to="ELSE") is None
        assert "asked for 'ELSE'" in caplog.text
        assert not ward.spooled()
        assert ward.send(film) == 0


def test_an_image_that_cannot_be_spooled_is_not_acknowledged(ward, monkeypatch):
    def full(spool, data):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Spool, "put", full)
    with ward.listening():
        assert ward.send(dicom(chest())) == 0xA700


def test_images_left_under_another_title_are_pointed_out(ward, caplog):
    with ward.listening():
        ward.send(dicom(chest()))
    ward.me = ward.me._replace(title="RENAMED")
    with ward.listening():
        assert "1 files wait" in caplog.text


def test_two_listeners_cannot_share_a_spool(ward):
    with ward.listening(), pytest.raises(CxrError, match="listening already"), ward.listening():
        pass


def test_peers_are_written_as_title_host_and_port():
    assert Peer.parse("PACS@pacs.example.org:104") == ("PACS", "pacs.example.org", 104)
    assert Peer.parse("CR 1@[::1]") == ("CR 1", "::1", 0)
    for text in ("", "A" * 17, "A\\B", "PACS@host:99999", "PACS@host:port"):
        with pytest.raises(CxrError, match="AE"):
            Peer.parse(text)
