"""Calls to OpenMetadata's REST API."""

from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import requests

from tidegate.errors import TemporaryError, TidegateError
from tidegate.report.openmetadata.settings import Server

TIMEOUT_SECONDS = 30
MOST_QUOTED = 300


class Refused(TidegateError):
    """The server is up, and would not take one request."""


class Client(requests.Session):
    def __init__(self, server: Server) -> None:
        super().__init__()
        self.address = f"{server.host_port.rstrip('/')}/{server.api_version}"
        self._token = server.security_config.jwt_token
        self._trust: bool | str = server.verify_ssl != "ignore"
        if server.verify_ssl == "validate" and server.ssl_config:
            self._trust = server.ssl_config.ca_certificate or True

    def find(self, collection: str, name: str, **query: str) -> dict[str, Any] | None:
        path = f"{collection}/name/{quote(name, safe='')}"
        return self.call("GET", path, query=query, harmless=HTTPStatus.NOT_FOUND)

    def table_names(self) -> list[str]:
        names: list[str] = []
        query = {"limit": "1000"}
        while True:
            page = self.call("GET", "tables", query=query)
            names += [table["fullyQualifiedName"] for table in page["data"]]
            if not (after := page.get("paging", {}).get("after")):
                return names
            query["after"] = after

    def add_result(self, case_name: str, result: dict[str, Any]) -> None:
        """A case has one result for each timestamp, so a conflict says that this one has arrived before."""
        path = f"dataQuality/testCases/testCaseResults/{quote(case_name, safe='')}"
        self.call("POST", path, result, harmless=HTTPStatus.CONFLICT)

    def call(self, method: str, path: str, body: Any = None, query: Any = None, harmless: int | None = None) -> Any:
        try:
            response = self.request(
                method,
                f"{self.address}/{path}",
                params=query,
                json=body,
                auth=self._sign,
                verify=self._trust,
                timeout=TIMEOUT_SECONDS,
                allow_redirects=False,
            )
            if response.status_code == harmless:
                return None
            if response.status_code < HTTPStatus.MULTIPLE_CHOICES:
                return response.json() if response.content else {}
        except OSError as error:
            raise TemporaryError(f"No answer from OpenMetadata at {self.address}: {type(error).__name__}.") from None
        said = " ".join(response.text.replace(self._token, "(token)").split())[:MOST_QUOTED]
        kind = Refused if response.status_code in (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND) else TemporaryError
        raise kind(f"OpenMetadata at {self.address} answered {response.status_code} to {method} {path}: {said}")

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """As a plain header, the token would lose to a ~/.netrc."""
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request
