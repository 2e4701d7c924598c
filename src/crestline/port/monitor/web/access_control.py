"""Access control: loopback clients only, or any client with the token. No cross-site writes."""

import base64
import hmac
import ipaddress

from fastapi import Request
from fastapi.responses import JSONResponse

MAX_BODY_BYTES = 2**20
_PROXY_HEADERS = (
    "forwarded",
    "via",
    "x-forwarded-for",
    "x-forwarded-host",
    "x-forwarded-proto",
    "x-real-ip",
)
FORECAST_MEDIA_TYPES = ("text/csv", "application/x-netcdf")
SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline';"
        " img-src 'self' data:; form-action 'none'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str | None) -> bool:
    """Check whether a host is the loopback interface.

    Parameters
    ----------
    host : str | None
        Host name or IP address, without a port.

    Returns
    -------
    bool
        True for "localhost" or a loopback address.
    """
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _parse_credentials(authorization: str) -> bytes:
    """Extract the bearer token or the Basic password from an Authorization header."""
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() != "basic":
        return value.encode()
    try:
        return base64.b64decode(value).partition(b":")[2]
    except ValueError:
        return b""


def check_request(request: Request, token: str | None) -> JSONResponse | None:
    """Check a request's authorisation and, for a write, its origin, content type and size.

    Parameters
    ----------
    request : Request
        Incoming request.
    token : str | None
        Required bearer token or password; None accepts only direct loopback requests.

    Returns
    -------
    JSONResponse | None
        The error response, or None if the request is permitted.
    """
    headers, host = request.headers, request.headers.get("host", "")

    authorization = headers.get("authorization", "")

    def build_error(status: int, detail: str) -> JSONResponse:
        return JSONResponse({"detail": detail}, status)

    if token is None:
        # Reject DNS rebinding to 127.0.0.1, and remote clients behind a proxy.
        has_port = ":" in host and not host.endswith("]")  # "[::1]" has colons but no port
        host_name = host.rpartition(":")[0] if has_port else host
        is_proxied = any(name in headers for name in _PROXY_HEADERS)
        if is_proxied or not is_loopback(host_name.strip("[]")):
            return build_error(403, "Without a token, only direct loopback requests are served.")
    elif not hmac.compare_digest(_parse_credentials(authorization), token.encode()):
        challenge = {"WWW-Authenticate": 'Basic realm="Crestline"'}
        return JSONResponse({"detail": "Missing or invalid token."}, 401, challenge)
    if request.method in ("GET", "HEAD"):
        return None
    site, origin = headers.get("sec-fetch-site"), headers.get("origin")
    if site != "same-origin" and (site or (origin and origin.partition("://")[2] != host)):
        return build_error(403, "Cross-site write requests are not permitted.")
    is_forecast = request.url.path.endswith("/forecasts")
    media_types = FORECAST_MEDIA_TYPES if is_forecast else ("application/json",)
    if headers.get("content-type", "").partition(";")[0].strip().lower() not in media_types:
        return build_error(415, f"Content-Type must be {' or '.join(media_types)}.")
    length = headers.get("content-length", "")
    if not length.isdecimal() or int(length) > MAX_BODY_BYTES or "transfer-encoding" in headers:
        return build_error(413, f"A Content-Length of at most {MAX_BODY_BYTES} bytes is required.")
    return None
