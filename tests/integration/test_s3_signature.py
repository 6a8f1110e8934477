"""moto takes any signature, so botocore checks ours."""

import re
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from harness import run, to_toml

ACCESS, SECRET = "not-a-real-key", "nor/a+secret"
OBJECT = "raw/2026-03-01/10/100000.000-0123456789abcdef.wba"


class Verifier(BaseHTTPRequestHandler):
    def is_signed(self):
        names, signature = re.search(
            "SignedHeaders=(.*), Signature=(.*)", self.headers["Authorization"]
        ).groups()
        headers = {name: self.headers[name] for name in names.split(";") if name in self.headers}
        request = AWSRequest(self.command, f"http://{self.headers['Host']}{self.path}", headers)
        request.context["timestamp"] = self.headers["x-amz-date"]
        auth = S3SigV4Auth(Credentials(ACCESS, SECRET), "s3", "eu-west-1")
        text = auth.string_to_sign(request, auth.canonical_request(request))
        return "x-amz-content-sha256" in headers and auth.signature(text, request) == signature

    def do_GET(self):
        contents = f"<Contents><Key>a/b/{OBJECT}</Key></Contents>" if "raw" in self.path else ""
        status, body = (
            (200, f"<ListBucketResult>{contents}</ListBucketResult>")
            if self.is_signed()
            else (403, f"<Error><Code>SignatureDoesNotMatch</Code><Id>{ACCESS}</Id></Error>")
        )
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())


def test_requests_are_signed_as_s3_checks_them(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Verifier) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        settings = {
            "postgres": {"url": "postgresql://127.0.0.1:1"},
            "kafka": {"brokers": "127.0.0.1:1"},
            "archive": {
                "location": "s3://fleet/a/b",
                "endpoint": f"http://127.0.0.1:{server.server_port}",
                "region": "eu-west-1",
                "access_key_env": "ACCESS",
                "secret_key_env": "SECRET",
            },
        }
        (tmp_path / "waybill.toml").write_text(to_toml(settings))

        def archive(verb, secret, status):
            env = {"WAYBILL_CONFIG": tmp_path / "waybill.toml", "ACCESS": ACCESS, "SECRET": secret}
            return run("waybill", "archive", verb, env=env, status=status)

        assert archive("list", SECRET, 0).stdout == OBJECT + "\n"
        assert f"{OBJECT} is left out: it is damaged" in archive("verify", SECRET, 1).stderr
        refusal = archive("list", "wrong", 1).stderr
        assert "SignatureDoesNotMatch" in refusal and ACCESS not in refusal
        server.shutdown()
