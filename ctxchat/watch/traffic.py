"""What the proxy and the recording process tell each other, and how that goes down a pipe."""

import msgspec

HEAD = 4  # the bytes before each frame, which give its length


class RequestSeen(msgspec.Struct, tag=True):
    id: int
    wire: str
    vendor: str
    upstream: str
    url: str
    headers: dict[str, str]  # their names are in lower case
    body: bytes
    spooled: str = ""  # the file that holds the body instead


class ResponseBegan(msgspec.Struct, tag=True):
    id: int
    status: int
    encoding: str


class ResponseGrew(msgspec.Struct, tag=True):
    id: int
    data: bytes


class ResponseEnded(msgspec.Struct, tag=True):
    id: int
    cancelled: bool = False  # the app hung up
    error: str = ""  # the upstream could not be reached, or broke off


class Guarded(msgspec.Struct, tag=True):
    """The answer to each request while the guard is on."""

    id: int
    body: bytes | None  # None: send it as it came


class Closed(msgspec.Struct, tag=True):
    report: str


Traffic = RequestSeen | ResponseBegan | ResponseGrew | ResponseEnded


class WatchOptions(msgspec.Struct):
    """The first frame."""

    guard: bool = False
    pins: tuple[str, ...] = ()


def framed(value: msgspec.Struct) -> bytes:
    data = msgspec.msgpack.encode(value)
    return len(data).to_bytes(HEAD) + data
