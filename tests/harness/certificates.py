from harness.programs import run


def self_signed(folder, name="test"):
    """Writes gateway.crt, which is also good for a server on 127.0.0.1, and gateway.key."""
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    names = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    certificate, key = folder / "gateway.crt", folder / "gateway.key"
    run("openssl", *request.split(), *names, "-keyout", key, "-out", certificate)
    return certificate, key
