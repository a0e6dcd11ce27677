"""The storage SCU. A result leaves the spool only once the PACS has said that it has it."""

import logging

from pydicom import dcmread, uid
from pynetdicom import AE
from pynetdicom.status import code_to_category

from portal.clinic.listener.peers import Peer
from portal.clinic.listener.spool import Spool

logger = logging.getLogger(__name__)


def deliver(outbox: Spool, title: str, pacs: Peer) -> bool:
    """Whether nothing is left to send."""
    if not (paths := outbox.waiting()):
        return True
    entity = AE(title)
    entity.connection_timeout = 10
    for sop_class in (uid.ComprehensiveSRStorage, uid.SecondaryCaptureImageStorage):
        entity.add_requested_context(
            sop_class, [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
        )
    association = entity.associate(pacs.host, pacs.port, ae_title=pacs.title)
    accepted = {context.abstract_syntax for context in association.accepted_contexts}
    left, problem = len(paths), "it cannot be reached, or does not know this AE title"
    try:
        for path in paths:
            if not association.is_established:
                break
            dataset = dcmread(path)
            if dataset.SOPClassUID not in accepted:
                problem = f"it does not take {dataset.SOPClassUID.name}"
            elif (status := association.send_c_store(dataset).get("Status")) is None:
                problem = "it did not answer"
            elif code_to_category(status) in ("Success", "Warning"):
                path.unlink()
                left -= 1
            else:
                problem = f"it answered with the status {status:#06x}"
    finally:
        association.release()
    if left:
        logger.warning("%s results wait for %s: %s.", left, pacs, problem)
    return not left
