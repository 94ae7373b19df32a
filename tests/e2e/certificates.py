"""Certificate authorities for the tests, made with the openssl command."""

import ssl
import subprocess
from pathlib import Path

from harness import unique_name

NEW_KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]


def openssl(*arguments):
    subprocess.run(["openssl", *map(str, arguments)], check=True, capture_output=True)


class Credentials:
    """A certificate and its key, in files that start with `stem`."""

    def __init__(self, stem):
        self.certificate = Path(f"{stem}.pem")
        self.key = Path(f"{stem}.key")

    def options(self, prefix):
        return [f"--{prefix}-cert", self.certificate, f"--{prefix}-key", self.key]

    def become(self, other):
        self.key.write_bytes(other.key.read_bytes())
        self.certificate.write_bytes(other.certificate.read_bytes())

    def der(self):
        return ssl.PEM_cert_to_DER_cert(self.certificate.read_text())


class Authority(Credentials):
    def __init__(self, directory):
        self.directory = Path(directory)
        name = unique_name("authority")
        super().__init__(self.directory / name)
        files = ["-keyout", self.key, "-out", self.certificate]
        openssl("req", "-x509", *NEW_KEY, "-noenc", "-subj", f"/CN={name}", *files)

    def issue(self, *hosts, days=2, password=None, usage="serverAuth,clientAuth"):
        name = unique_name("holder")
        issued = Credentials(self.directory / name)
        request = self.directory / f"{name}.csr"
        names = [f"{'IP' if host[0].isdigit() else 'DNS'}:{host}" for host in hosts or ["nobody"]]
        openssl(
            *["req", "-new", *NEW_KEY, "-subj", f"/CN={name}", "-keyout", issued.key],
            *(["-passout", f"pass:{password}"] if password else ["-noenc"]),
            *["-addext", f"subjectAltName={','.join(names)}"],
            *["-addext", f"extendedKeyUsage={usage}", "-out", request],
        )
        openssl(
            *["x509", "-req", "-in", request, "-copy_extensions", "copy", "-days", days],
            *["-CA", self.certificate, "-CAkey", self.key, "-out", issued.certificate],
        )
        return issued

    def context(self, credentials=None):
        """For a client that trusts this authority."""
        context = ssl.create_default_context(cafile=self.certificate)
        if credentials is not None:
            context.load_cert_chain(credentials.certificate, credentials.key)
        return context
