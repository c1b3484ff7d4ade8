import json
import re
import subprocess
import sys
from contextlib import ExitStack
from http.client import HTTPConnection

import pytest
from playwright.sync_api import expect

expect.set_options(timeout=20_000)


class Server:
    """A real `runlake serve`, on a free loopback port."""

    def __init__(self, *flags):
        command = [sys.executable, "-m", "runlake", "serve", "--port", "0", *map(str, flags)]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        said = ""
        while not (match := re.search(r"http://127\.0\.0\.1:(\d+)", said)):
            line = self.process.stderr.readline()
            assert line, said
            said += line
        self.url, self.port = match[0], int(match[1])

    def ask(self, path, method="GET", **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def json(self, path, status=200, **headers):
        response = self.ask(path, **headers)
        assert response.status == status, response.text
        return json.loads(response.text)

    def stop(self):
        if self.process.returncode is None:
            self.process.terminate()
            assert "Traceback" not in self.process.communicate(timeout=60)[1]


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(*flags):
            server = Server(*flags)
            stack.callback(server.stop)
            return server

        yield start
