"""The scripted model, which also stands in for the host where Claude Code refreshes its token."""

import ssl
import subprocess

from tests.support.model_server import Handler


def serve_logins(server, folder):
    """Returns the variables that send the CLI's HTTPS to this server, and have it trust the server's certificate."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    names = "subjectAltName=DNS:platform.claude.com,DNS:api.anthropic.com"
    make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", "-addext", names]
    subprocess.run([*make, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.tls.load_cert_chain(certificate, key)
    server.refreshes = 0
    server.RequestHandlerClass = LoginHandler
    return {"HTTPS_PROXY": server.url, "NO_PROXY": "127.0.0.1", "NODE_EXTRA_CA_CERTS": str(certificate)}


class LoginHandler(Handler):
    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        with self.server.tls.wrap_socket(self.connection, server_side=True) as tunnel:
            LoginHandler(tunnel, self.client_address, self.server)

    def do_GET(self):
        self.send(404, {})

    def do_POST(self):
        if "oauth/token" not in self.path:
            return super().do_POST()
        self.rfile.read(int(self.headers["content-length"]))
        self.server.refreshes += 1
        tokens = {"access_token": "dummy-new", "refresh_token": "dummy-next", "expires_in": 28800}
        return self.send(200, {**tokens, "scope": "user:inference user:profile"})
