"""Logs in to an SSH server with the fields of Airflow's `ssh` and `sftp` connections, once its key is verified."""

import base64
import io
import logging
import socket
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import product
from pathlib import Path

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
    load_ssh_private_key,
)
from paramiko.pkey import PKey, UnknownKeyType

from lakemint.connections import Connection
from lakemint.errors import LakemintError, TransientError

_KNOWN_HOSTS = ("/etc/ssh/ssh_known_hosts", "~/.ssh/known_hosts")
_DEFAULT_TIMEOUT_SECONDS = 30
_BAD_KEY = (paramiko.SSHException, UnknownKeyType, ValueError, IndexError)

# paramiko logs a traceback for each failure that it also raises.
_quiet = logging.getLogger(f"{__name__}.paramiko")
_quiet.setLevel(logging.CRITICAL)


class _UnknownHostError(Exception):
    def __init__(self, key: PKey) -> None:
        self.key = key


class _RefuseUnknownHosts(paramiko.MissingHostKeyPolicy):
    def missing_host_key(self, client: paramiko.SSHClient, hostname: str, key: PKey) -> None:
        raise _UnknownHostError(key)


def timeout_seconds(connection: Connection) -> float:
    return float(connection.extra.get("conn_timeout") or connection.extra.get("timeout") or _DEFAULT_TIMEOUT_SECONDS)


@contextmanager
def logged_in(connection: Connection) -> Iterator[paramiko.Transport]:
    if not connection.host:
        raise LakemintError(f"The connection `{connection.id}` has no host. Add the SFTP server's name to it.")
    with closing(paramiko.SSHClient()) as client:
        _log_in(client, connection, connection.host, connection.port or 22)
        transport = client.get_transport()
        assert transport is not None
        # Otherwise each small request waits for the acknowledgement of the one before.
        transport.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # type: ignore[union-attr]
        yield transport


def _log_in(client: paramiko.SSHClient, connection: Connection, host: str, port: int) -> None:
    name = host if port == 22 else f"[{host}]:{port}"  # as known_hosts spells it
    client.set_log_channel(_quiet.name)
    client.set_missing_host_key_policy(_RefuseUnknownHosts())
    for trusted in _trusted_keys(connection, name):
        client.get_host_keys().add(name, trusted.get_name(), trusted)
    key, seconds = _private_key(connection), timeout_seconds(connection)
    uses_own_keys = not (key or connection.password)
    try:
        client.connect(
            host,
            port,
            connection.login,
            connection.password,
            key,
            allow_agent=uses_own_keys,
            look_for_keys=uses_own_keys,
            timeout=seconds,
            banner_timeout=seconds,
            auth_timeout=seconds,
        )
    except _UnknownHostError as error:
        raise LakemintError(
            f"The host key of {name} is unknown. {_how_to_trust(connection, name, error.key)}"
        ) from None
    except paramiko.BadHostKeyException as error:
        raise LakemintError(
            f"The host key of {name} has changed, so this may be another server. "
            + _how_to_trust(connection, name, error.key)
        ) from None
    except (paramiko.SSHException, OSError, EOFError) as error:
        # paramiko raises the same types for a refusal as for a login that got no answer.
        text = str(error).lower()
        is_refusal = isinstance(error, paramiko.AuthenticationException) or "no authentication methods" in text
        if is_refusal and "timeout" not in text and "shut down" not in text:
            raise LakemintError(
                f"{name} refused the login. Check the user, password and key of the connection `{connection.id}`."
            ) from None
        if isinstance(error, paramiko.ssh_exception.IncompatiblePeer):
            raise LakemintError(f"{name} has no algorithm in common with paramiko: {error}") from None
        raise TransientError(f"Could not connect to {name}: {str(error) or 'it hung up'}. Run again.") from None


def _how_to_trust(connection: Connection, name: str, key: PKey) -> str:
    if _is_revoked(key):
        return "It is revoked in known_hosts. Ask the server's owner for a new one."
    text = f"{key.get_name()} {key.get_base64()}"
    check = f"Ask its owner whether the fingerprint is {key.fingerprint}. If so,"
    if connection.extra.get("host_key"):
        return f"{check} set `host_key` in the connection `{connection.id}` to: {text}"
    return (
        f"{check} make this its line in ~/.ssh/known_hosts, or the `host_key` of the connection "
        f"`{connection.id}`: {name} {text}"
    )


def _trusted_keys(connection: Connection, name: str) -> list[PKey]:
    if text := connection.extra.get("host_key"):
        if key := _public_key(text):
            return [key]
        raise LakemintError(
            f"The `host_key` of the connection `{connection.id}` is no public key. Give it as `ssh-ed25519 AAAA...`, "
            "and write `+` as `%2B` in a URI."
        )
    return [key for key in _known_keys(lambda hosts: _names_host(hosts, name)) if not _is_revoked(key)]


def _is_revoked(key: PKey) -> bool:
    return key in _known_keys(lambda marker: marker == "@revoked")


def _known_keys(is_wanted: Callable[[str], bool]) -> list[PKey]:
    """Chosen by a line's first word. paramiko's own loader fails on a file with a marker such as @cert-authority."""
    files = [file for path in _KNOWN_HOSTS if (file := Path(path).expanduser()).is_file()]
    lines = [line.strip() for file in files for line in file.read_text(errors="replace").splitlines()]
    return [key for line in lines if line and is_wanted(line.split()[0]) and (key := _public_key(line))]


def _names_host(hosts: str, name: str) -> bool:
    if hosts.startswith("|1|"):
        return paramiko.HostKeys.hash_host(name, hosts) == hosts
    return name.lower() in hosts.lower().split(",")


def _public_key(text: str) -> PKey | None:
    """From a line of known_hosts, a `.pub` file's text, or the base64 part alone, which starts with the key's type."""
    for word in text.split():
        if word.startswith("AAAA"):
            with suppress(*_BAD_KEY):
                blob = base64.b64decode(word, validate=True)
                return PKey.from_type_string(paramiko.Message(blob).get_text(), blob)
    return None


def _private_key(connection: Connection) -> PKey | None:
    extra = connection.extra
    text = extra.get("private_key")
    if not text and extra.get("key_file"):
        try:
            text = Path(extra["key_file"]).expanduser().read_text(errors="replace")
        except OSError as error:
            raise LakemintError(f"Cannot read the `key_file` of the connection `{connection.id}`: {error}") from None
    if not text:
        return None
    # As in Airflow, the password also serves as the passphrase.
    passphrase = extra.get("private_key_passphrase") or connection.password
    for load, secret in product((load_ssh_private_key, load_pem_private_key), (None, passphrase)):
        with suppress(*_BAD_KEY, TypeError, UnsupportedAlgorithm):
            return _for_paramiko(load(text.strip().encode() + b"\n", secret.encode() if secret else None))
    raise LakemintError(
        f"Cannot open the private key of the connection `{connection.id}`. Check `private_key_passphrase`, and that "
        "it is an Ed25519, ECDSA or RSA key in OpenSSH's or PEM format."
    )


def _for_paramiko(key: object) -> PKey:
    """paramiko's own parser fails on some valid keys, so cryptography's reads them."""
    if isinstance(key, RSAPrivateKey):
        return paramiko.RSAKey(key=key)
    if isinstance(key, EllipticCurvePrivateKey):
        return paramiko.ECDSAKey(vals=(key, key.public_key()))
    if isinstance(key, Ed25519PrivateKey):
        text = key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()).decode()
        return paramiko.Ed25519Key(file_obj=io.StringIO(text))
    raise ValueError("unsupported kind of key")
