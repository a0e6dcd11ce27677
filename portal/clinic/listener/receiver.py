"""The storage SCP. It does no more than put an image on the disk before it says "received"."""

import logging
from collections.abc import Sequence
from io import BytesIO
from typing import Any

from pydicom import dcmread, uid
from pynetdicom import AE, ALL_TRANSFER_SYNTAXES, AllStoragePresentationContexts, evt
from pynetdicom.dsutils import encode_file_meta

from cxrcore.errors import CxrError
from cxrcore.imaging import MAX_BYTES
from cxrcore.imaging.dicom_file import MANUFACTURER
from portal.clinic.listener.peers import Peer
from portal.clinic.listener.spool import Spool

logger = logging.getLogger(__name__)

SUCCESS, OUT_OF_RESOURCES = 0x0000, 0xA700
PDU_BYTES = 2**20  # pynetdicom's 16 kB would cut a radiograph into a thousand messages
VERIFICATION = "1.2.840.10008.1.1"
# A deflated object has no size that could be checked before it is read.
SYNTAXES = [s for s in ALL_TRANSFER_SYNTAXES if s != uid.DeflatedExplicitVRLittleEndian]


def start_receiver(me: Peer, callers: Sequence[Peer], inbox: Spool) -> AE:
    """Serves on threads of its own until the AE is shut down."""

    def check_caller(event: evt.Event) -> None:
        requestor = event.assoc.requestor
        request: Any = requestor.primitive
        title, called = request.calling_ae_title.strip(), request.called_ae_title.strip()
        if not any(peer.title == title and peer.is_at(requestor.address) for peer in callers):
            logger.warning(
                "Refused %r at %s, which --allow does not name.", title, requestor.address
            )
            event.assoc.acse.send_reject(0x01, 0x01, 0x03)  # calling AE title not recognised
            event.assoc.kill()
        elif called != me.title:  # pynetdicom refuses it, but tells only the caller
            logger.warning("Refused %r, which asked for %r. This is %r.", title, called, me.title)

    def store(event: evt.Event) -> int:
        meta = event.file_meta
        meta.SendingApplicationEntityTitle = event.assoc.requestor.ae_title
        body = event.encoded_dataset(include_meta=False)
        data = b"".join([bytes(128), b"DICM", encode_file_meta(meta), body])
        if len(data) > MAX_BYTES:
            logger.warning("Refused an object of more than %s MB.", MAX_BYTES >> 20)
            return OUT_OF_RESOURCES
        # A PACS that forwards whatever it gets also sends our results back.
        header = dcmread(BytesIO(data), specific_tags=["Manufacturer"])
        if header.get("Manufacturer") == MANUFACTURER:
            return SUCCESS
        try:
            inbox.put(data)
        except OSError as error:
            logger.error("Refused an image that could not be spooled: %s", error.strerror)
            return OUT_OF_RESOURCES
        return SUCCESS

    entity = AE(me.title)
    entity.require_called_aet = True
    entity.maximum_pdu_size = PDU_BYTES
    entity.add_supported_context(VERIFICATION)
    for context in AllStoragePresentationContexts:
        entity.add_supported_context(str(context.abstract_syntax), SYNTAXES)
    handlers = [(evt.EVT_REQUESTED, check_caller), (evt.EVT_C_STORE, store)]
    try:
        entity.start_server((me.host, me.port), block=False, evt_handlers=handlers)  # type: ignore[arg-type]
    except OSError as error:
        raise CxrError(f"Cannot listen on {me.host}:{me.port}: {error.strerror}.") from error
    return entity
