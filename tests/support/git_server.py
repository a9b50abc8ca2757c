"""A git server on loopback that wants a password."""

import subprocess
import threading
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving(lab, folder, login):
    """Yields the host and port under which the repositories in that folder are."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.headers.get("Authorization") != f"Basic {b64encode(login.encode()).decode()}":
                self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
                return
            path, _, query = self.path.partition("?")
            env = lab.env | {"GIT_PROJECT_ROOT": str(folder), "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "someone"}
            env |= {"REQUEST_METHOD": self.command, "PATH_INFO": path, "QUERY_STRING": query}
            env["CONTENT_TYPE"] = self.headers.get("Content-Type", "")
            answer = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True).stdout
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + answer)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()
