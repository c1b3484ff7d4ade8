"""moto's S3 on loopback. It prints its port, and serves until it is ended."""

import logging
import threading

from moto.moto_server.werkzeug_app import create_backend_app
from werkzeug.serving import make_server

s3, one_at_a_time = create_backend_app("s3"), threading.Lock()


def application(environ, start_response):
    with one_at_a_time:  # a conditional put is atomic in S3, but moto checks and stores in two steps
        return list(s3(environ, start_response))


if __name__ == "__main__":
    logging.disable(logging.INFO)
    server = make_server("127.0.0.1", 0, application, threaded=True)
    print(server.port, flush=True)
    server.serve_forever()
