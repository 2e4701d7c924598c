"""Delivery channels: webhooks, email and a directory of CAP files."""

import hashlib
import json
import os
import re
import smtplib
import ssl
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from email.message import EmailMessage
from email.utils import format_datetime
from functools import cache, partial
from pathlib import Path

import httpx

from crestline.core.errors import InputError
from crestline.core.timestamps import HOUR, to_datetime
from crestline.io.files import normalise_path
from crestline.io.output_directory import write_store_entry
from crestline.port.monitor.database.notice_queries import STATE_EVENTS
from crestline.port.monitor.notifications.cap import format_cap_xml
from crestline.port.monitor.notifications.notices import Notice, build_info_notice, parse_iso_time
from crestline.port.settings import AlertSettings, EmailSettings

_SHORT_TIMEOUT_S = 10.0
"""Timeout of the steps whose failure cannot cause a duplicate, such as connecting [s]."""
_CHAT_MARKUP = re.compile(r"<(?=[!@#]|\w+[:/]\S|at>)|(?<!\w)@(?=\w)|\](?=\()")
"""Start of a mention or of a disguised link in Slack, Teams, Google Chat or Mattermost."""
Receiver = Callable[[Notice], None]
"""Delivers a notice, or raises `DeliveryError`."""


class DeliveryError(Exception):
    """A notice was not delivered.

    Parameters
    ----------
    message : str
        The cause. It never contains a full URL, since a webhook's path is often a secret.
    is_refusal : bool, optional
        Whether the receiver is reachable but rejects this notice.
    """

    def __init__(self, message: str, *, is_refusal: bool = False) -> None:
        super().__init__(message)
        self.is_refusal = is_refusal


def build_receivers(alerts: AlertSettings, directory: Path) -> dict[str, Receiver]:
    """Build the receivers that a port's settings define.

    Parameters
    ----------
    alerts : AlertSettings
        The `[alerts]` settings.
    directory : Path
        Directory that a relative `cap_folder` starts from.

    Returns
    -------
    dict[str, Receiver]
        Receivers by a key that reveals no address. Keys of CAP-only receivers start with "cap".
    """

    def build_key(kind: str, address: str) -> str:
        return f"{kind} {hashlib.sha256(address.encode()).hexdigest()[:16]}"

    receivers: dict[str, Receiver] = {
        build_key("webhook", url): partial(_post_json, url, alerts.timeout_s)
        for url in alerts.webhooks
    }
    receivers |= {
        build_key("cap", url): partial(_post_cap, url, alerts.timeout_s, alerts.sender)
        for url in alerts.cap_webhooks
    }
    if alerts.cap_folder:
        cap_directory = directory / normalise_path(alerts.cap_folder)
        receivers["cap folder"] = partial(_write_cap_file, cap_directory, alerts.sender)
    if email := alerts.email:
        # One message per address, so that an invalid address blocks no other.
        receivers |= {
            build_key("email", to): partial(_send_email, email, to, alerts.sender)
            for to in email.to
        }
    return receivers


def require_password(alerts: AlertSettings) -> None:
    """Raise InputError if email needs a password that is not in the environment.

    Parameters
    ----------
    alerts : AlertSettings
        The `[alerts]` settings.
    """
    if (email := alerts.email) and email.username and email.password_env not in os.environ:
        raise InputError(f"Set the environment variable {email.password_env} to the SMTP password.")


def notify_store_failure(
    store_path: Path, receivers: Mapping[str, Mapping[str, Receiver]], error: Exception, now: int
) -> None:
    """Notify the receivers directly that the store, and so the outbox, cannot be written.

    The modification time of an empty marker file limits a service that keeps restarting to one
    notice per hour. Delivery is not retried.

    Parameters
    ----------
    store_path : Path
        Path of the database.
    receivers : Mapping[str, Mapping[str, Receiver]]
        Receivers by port name and receiver key; CAP receivers are skipped.
    error : Exception
        The database error.
    now : int
        Current time [Unix s].
    """
    marker = Path(f"{store_path}-failed")
    with suppress(OSError):
        if marker.exists() and abs(time.time() - marker.stat().st_mtime) < HOUR:
            return
        marker.touch()
    text = f"The monitor cannot write to its store ({error}). This is not an all-clear."
    pool, futures = ThreadPoolExecutor(32), []
    for name, port_receivers in receivers.items():
        notice = build_info_notice(name, "failure", "Stale, no forecast", text, now)
        notice |= {"state": "stale", "stale": True}
        futures += [
            pool.submit(send, notice)
            for key, send in port_receivers.items()
            if not key.startswith("cap")
        ]
    wait(futures, _SHORT_TIMEOUT_S)  # slower deliveries continue, but do not block the monitor
    pool.shutdown(wait=False)


@cache
def _get_http_client() -> httpx.Client:
    """Return the process's HTTP client, creating it on first use."""
    return httpx.Client(limits=httpx.Limits(max_connections=None))


def send_request(
    method: str,
    url: str,
    body: bytes = b"",
    headers: dict[str, str] | None = None,
    timeout_s: float = _SHORT_TIMEOUT_S,
) -> None:
    """Send an HTTP request without reading the response's body.

    Parameters
    ----------
    method : str
        HTTP method.
    url : str
        URL of the receiver.
    body : bytes, optional
        Request body.
    headers : dict[str, str] | None, optional
        Request headers.
    timeout_s : float, optional
        Timeout of the response [s].

    Raises
    ------
    DeliveryError
        If the request fails or times out, or the status is not 2xx.
    """
    host = httpx.URL(url).host
    timeout = httpx.Timeout(timeout_s, connect=min(timeout_s, _SHORT_TIMEOUT_S))
    try:
        with _get_http_client().stream(
            method, url, content=body, headers=headers, timeout=timeout
        ) as response:
            status = response.status_code
    except httpx.HTTPError as error:
        raise DeliveryError(f"no response from {host} ({type(error).__name__})") from None
    if not 200 <= status < 300:
        raise DeliveryError(f"{host} returned {status}", is_refusal=status in (400, 413, 415, 422))


def _post_json(url: str, timeout_s: float, notice: Notice) -> None:
    """Post a notice as JSON. `text` starts with the headline, since chat services show no more."""
    text = _CHAT_MARKUP.sub("\\g<0>\N{ZERO WIDTH SPACE}", f"{notice['headline']}. {notice['text']}")
    payload = notice | {"text": text}
    headers = {"Content-Type": "application/json", "Idempotency-Key": notice["id"]}
    send_request("POST", url, json.dumps(payload).encode(), headers, timeout_s)


def _post_cap(url: str, timeout_s: float, sender: str, notice: Notice) -> None:
    """Post a state notice as CAP."""
    headers = {"Content-Type": "application/cap+xml", "Idempotency-Key": notice["id"]}
    send_request("POST", url, format_cap_xml(notice, sender), headers, timeout_s)


def _write_cap_file(directory: Path, sender: str, notice: Notice) -> None:
    """Write a notice as a CAP file in `directory`."""
    name = f"{notice['sent'].replace(':', '')}-{notice['id']}.xml"
    try:
        write_store_entry(directory / name, format_cap_xml(notice, sender))
    except InputError as error:
        raise DeliveryError(str(error)) from None


def _send_email(email: EmailSettings, recipient: str, cap_sender: str, notice: Notice) -> None:
    """Send a notice by email, with its CAP alert attached if it is a state notice."""
    message = EmailMessage()
    message["From"], message["To"] = email.sender, recipient
    message["Subject"] = " ".join(notice["headline"].split())
    message["Date"] = format_datetime(to_datetime(parse_iso_time(notice["sent"])))
    message["Message-ID"] = f"<{notice['id']}@{email.sender.partition('@')[2]}>"
    message.set_content(f"{notice['headline']}\n\n{notice['text']}\n")
    if notice["event"] in STATE_EVENTS:
        message.add_attachment(
            format_cap_xml(notice, cap_sender),
            maintype="application",
            subtype="cap+xml",
            filename="alert.xml",
        )
    try:
        with closing(_connect_smtp(email)) as server:
            if email.security == "starttls":
                server.starttls(context=ssl.create_default_context())
            if email.username:
                server.login(email.username, os.environ[email.password_env])
            server.send_message(message)
            with suppress(OSError):  # the message is accepted, so no failure may cause a retry
                server.putcmd("QUIT")
    except (OSError, UnicodeError) as error:  # smtplib's and ssl's errors are OSErrors too
        is_refusal = isinstance(error, smtplib.SMTPDataError) and error.smtp_code >= 500
        raise DeliveryError(f"email via {email.host}: {error}", is_refusal=is_refusal) from None


def _connect_smtp(email: EmailSettings) -> smtplib.SMTP:
    """Connect to the SMTP server, over TLS if `email.security` is "tls"."""
    if email.security == "tls":
        context = ssl.create_default_context()
        return smtplib.SMTP_SSL(
            email.host, email.tcp_port, timeout=email.timeout_s, context=context
        )
    return smtplib.SMTP(email.host, email.tcp_port, timeout=email.timeout_s)
