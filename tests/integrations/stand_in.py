"""Stands in for an OpenMetadata server, on loopback. It refuses what OpenMetadata's own models refuse."""

import json
import re
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

TOKEN = "dummy.jwt.for-tests"
PAGE = 2


class StandIn(HTTPServer):
    def __init__(self, judge):
        super().__init__(("127.0.0.1", 0), Handler)
        self.judge = judge
        #: Each table's full name, with its columns.
        self.tables = {}
        self.definitions, self.cases, self.results = {}, {}, {}
        self.requests = []
        #: Answers 500 once it has had this many requests.
        self.fails_after = None

    def write_config(self, folder, token="{{ env('OPENMETADATA_JWT') }}"):
        folder.mkdir(exist_ok=True)
        (folder / "config.yaml").write_text(
            f"hostPort: http://127.0.0.1:{self.server_port}/api\napiVersion: v1\nauthProvider: openmetadata\n"
            f"securityConfig:\n  jwtToken: {token}\n"
        )
        return str(folder)

    @property
    def writes(self):
        return [request for request in self.requests if request[0] != "GET"]

    def statuses(self):
        """For each case, by what it is linked to and its title, its results from the oldest on."""
        return {
            (case["entityLink"].removeprefix("<#E::table::")[:-1], case["displayName"]): [
                result["testCaseStatus"] for _, result in sorted(self.results.get(name, {}).items())
            ]
            for name, case in self.cases.items()
        }

    def newest(self, title):
        """The case whose title starts so, and the values of its newest result."""
        ((name, case),) = [(name, case) for name, case in self.cases.items() if case["displayName"].startswith(title)]
        result = self.results[name][max(self.results[name])]
        return case, {value["name"]: value["value"] for value in result["testResultValue"]}

    def answer(self, method, path, query, body):
        match method, path:
            case "GET", ["tables"]:
                start = int(query.get("after", [0])[0])
                page = [{"fullyQualifiedName": name} for name in list(self.tables)[start : start + PAGE]]
                return 200, {"data": page, "paging": {"after": str(start + PAGE)} if page else {}}
            case "GET", ["tables", "name", name] if name in self.tables:
                return 200, {"fullyQualifiedName": name, "columns": [{"name": one} for one in self.tables[name]]}
            case "GET", [*_, "name", name] if any(table.startswith(f"{name}.") for table in self.tables):
                return 200, {"fullyQualifiedName": name}
            case "PUT", ["dataQuality", "testDefinitions"]:
                self.definitions[body["name"]] = body
                return 200, body
            case "PUT", ["dataQuality", "testCases"]:
                return self._put_case(body)
            case "POST", ["dataQuality", "testCases", "testCaseResults", name] if name in self.cases:
                is_new = self.results.setdefault(name, {}).setdefault(body["timestamp"], body) is body
                return (201, body) if is_new else (409, {"message": "Entity already exists"})
        return 404, {"message": "not found"}

    def _put_case(self, body):
        table, column = re.fullmatch(r"<#E::table::(.+?)(?:::columns::(.+))?>", body["entityLink"]).groups()
        definition = self.definitions[body["testDefinition"]]
        if column not in (None, *self.tables[table]) or definition["entityType"] != ("COLUMN" if column else "TABLE"):
            return 400, {"message": "The link does not fit."}
        if {one["name"] for one in body["parameterValues"]} - {
            one["name"] for one in definition["parameterDefinition"]
        }:
            return 400, {"message": "The parameters do not fit."}
        name = ".".join(filter(None, [table, column, body["name"]]))
        self.cases[name] = body
        return 200, body | {"fullyQualifiedName": name}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        path = [unquote(part) for part in url.path.removeprefix("/api/v1/").split("/")]
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        server.requests.append((self.command, self.path, body))
        if server.fails_after is not None and len(server.requests) > server.fails_after:
            code, answer = 500, {"message": f"Failed for {self.headers['Authorization']}"}
        elif self.headers["Authorization"] != f"Bearer {TOKEN}":
            code, answer = 401, {"message": "Not authorized"}
        elif body and (fault := server.judge(path[:3][-1], body)):
            code, answer = 400, {"message": fault}
        else:
            code, answer = server.answer(self.command, path, parse_qs(url.query), body)
        self.send_response(code)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_PUT = do_POST = do_GET

    def log_message(self, *_):
        pass
