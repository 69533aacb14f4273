"""A container's health check: `health.py HOST:PORT COMPONENT`. `airflow jobs check` takes seconds of CPU each time."""

import json
import sys
from http.client import HTTPConnection

if __name__ == "__main__":
    server, component = sys.argv[1:]
    connection = HTTPConnection(server, timeout=15)
    connection.request("GET", "/api/v2/monitor/health")
    status = json.load(connection.getresponse())[component]["status"]
    sys.exit(0 if status == "healthy" else f"{component}: {status}")
