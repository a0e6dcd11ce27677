"""The machines that may call, and the one that gets the results."""

import re
import socket
from contextlib import suppress
from typing import NamedTuple, Self

from cxrcore.errors import CxrError

_PEER = re.compile(r"(?P<title>[^@]+)(@(\[(?P<ipv6>[^]]+)]|(?P<host>[^:]+))(:(?P<port>\d{1,5}))?)?")


def ae_title(text: str) -> str:
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", title := text.strip()):
        raise CxrError(f"{text!r} is no AE title: use up to 16 ASCII characters, and no backslash.")
    return title


class Peer(NamedTuple):
    title: str
    host: str = ""
    port: int = 0

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _PEER.fullmatch(text)
        if not found or int(found["port"] or 0) > 65535:
            raise CxrError(f"Write {text!r} as AE_TITLE, AE_TITLE@HOST or AE_TITLE@HOST:PORT.")
        host = found["ipv6"] or found["host"] or ""
        return cls(ae_title(found["title"]), host, int(found["port"] or 0))

    def __str__(self) -> str:
        return self.title + f"@{self.host}" * bool(self.host) + f":{self.port}" * bool(self.port)

    def is_at(self, address: str) -> bool:
        """Looked up each time, since a PACS may move. With no host named, any address will do."""
        with suppress(OSError):
            return not self.host or any(
                found[4][0] == address for found in socket.getaddrinfo(self.host, None)
            )
        return False
