"""Serves an OAuth token endpoint over TLS on a free loopback port, and prints its URL.

The argument is the directory of a broker that was started with BROKER_OAUTH, whose key signs the tokens. The endpoint
writes its authority's certificate there as endpoint-ca.pem, and answers 503 while a file named endpoint-down is there.
The one client is `maitred`, with the secret `hunter2`. The scope that it asks for becomes the token's audience.
"""

import base64
import json
import os
import ssl
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

LIFE_SECONDS = 10


def openssl(arguments: str, stdin: bytes = b"") -> bytes:
    return subprocess.run(["openssl", *arguments.split()], input=stdin, capture_output=True, check=True).stdout


def base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def signed_token(audience: str) -> str:
    now = int(time.time())
    claims = {"sub": "maitred", "aud": audience, "iat": now, "exp": now + LIFE_SECONDS}
    text = ".".join(base64url(json.dumps(part).encode()) for part in [{"alg": "RS256", "kid": "only"}, claims])
    return f"{text}.{base64url(openssl('dgst -sha256 -sign issuer.pem', text.encode()))}"


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        login = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        if os.path.exists("endpoint-down"):
            self.answer(503, error="temporarily_unavailable")
        elif login != "maitred:hunter2":
            # A careless provider quotes the secret, and maitred must not pass that on.
            self.answer(401, error="invalid_client", error_description=f"{login} is not known")
        elif form.get("grant_type") != ["client_credentials"] or "scope" not in form:
            self.answer(400, error="invalid_request")
        else:
            self.answer(200, access_token=signed_token(form["scope"][0]), token_type="Bearer", expires_in=LIFE_SECONDS)

    def answer(self, status: int, **fields: str | int) -> None:
        body = json.dumps(fields).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


os.chdir(sys.argv[1])
new_certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
openssl(f"{new_certificate} -subj /CN=authority -keyout endpoint-ca.key -out endpoint-ca.pem")
openssl(
    f"{new_certificate} -subj /CN=endpoint -keyout endpoint.key -out endpoint.pem -CA endpoint-ca.pem"
    " -CAkey endpoint-ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
)
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("endpoint.pem", "endpoint.key")
server = ThreadingHTTPServer(("127.0.0.1", 0), Endpoint)
server.socket = tls.wrap_socket(server.socket, server_side=True)
print(f"https://127.0.0.1:{server.server_port}/token", flush=True)
server.serve_forever()
