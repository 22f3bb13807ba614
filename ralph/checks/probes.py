"""Asking a service whether it is there."""

import contextlib
import socket
from http import HTTPStatus
lazy import http.client
lazy import urllib.request

_ANSWER_SECONDS = 3


def accepts(port: int) -> bool:
    with contextlib.suppress(OSError), socket.create_connection(("localhost", port), _ANSWER_SECONDS):
        return True
    return False


def why_no_answer(address: str) -> str:
    """Any status but a server's error will do."""
    try:
        status, _ = _ask(address)
    except OSError as error:
        return f"{address} does not answer ({error})"
    return f"{address} answers {status}" if status >= HTTPStatus.INTERNAL_SERVER_ERROR else ""


def serves_a_page(port: int) -> bool:
    with contextlib.suppress(OSError):
        status, kind = _ask(f"http://localhost:{port}/")
        return status in range(300, 400) or (status == HTTPStatus.OK and "html" in kind)
    return False


def _ask(address: str) -> tuple[int, str]:
    """The status and the type of content. No proxy is asked, and no redirect followed."""
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.HTTPHandler())
    opener.add_handler(urllib.request.HTTPSHandler())
    try:
        with opener.open(address, timeout=_ANSWER_SECONDS) as answer:
            return answer.status, answer.headers.get_content_type()
    except (ValueError, http.client.HTTPException) as error:
        raise OSError(error) from error
