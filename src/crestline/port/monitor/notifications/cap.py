"""Notices in the Common Alerting Protocol (CAP), version 1.2 (OASIS)."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from crestline.core.data_origin import DataOrigin
from crestline.port.monitor.notifications.flood_text import describe_asset
from crestline.port.monitor.notifications.notices import Notice

_NAMESPACE = "urn:oasis:names:tc:emergency:cap:1.2"
_MESSAGE_TYPES = {"alert": "Alert", "update": "Update", "reminder": "Update", "cancel": "Cancel"}
_INVALID_XML_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# CAP's responseType, urgency, severity and certainty.
_CODES_BY_STATE = {
    "warning": ("Prepare", "Expected", "Severe", "Possible"),
    "watch": ("Monitor", "Future", "Moderate", "Possible"),
    "stale": ("Assess", "Unknown", "Unknown", "Unknown"),
    "clear": ("AllClear", "Past", "Minor", "Unlikely"),
}


def _format_time(text: str) -> str:
    """Convert an ISO 8601 time to CAP's form, which writes UTC as -00:00 and forbids Z."""
    return text.replace("Z", "-00:00")


def _add_elements(parent: Element, **children: str | None) -> None:
    """Append the non-empty `children` in the order given, which must be the schema's."""
    for tag, text in children.items():
        if text:
            SubElement(parent, tag).text = _INVALID_XML_CHARACTERS.sub(" ", text)


def format_cap_xml(notice: Notice, sender: str) -> bytes:
    """Format a state notice as a CAP 1.2 alert.

    Parameters
    ----------
    notice : Notice
        Notice with an event in `STATE_EVENTS`.
    sender : str
        Identifier of the originator, such as an email address.

    Returns
    -------
    bytes
        XML document in UTF-8.
    """
    response, urgency, severity, certainty = _CODES_BY_STATE[notice["state"]]
    level, flood_level = notice["level_m"], notice["flood_level_m"]
    if notice["stale"]:
        certainty = "Unknown"
    elif level is not None and flood_level is not None and level >= flood_level:
        urgency, certainty = "Immediate", "Observed"
    elif (notice["probability"] or 0) > 0.5:
        certainty = "Likely"
    alert = Element("alert", xmlns=_NAMESPACE)
    _add_elements(
        alert,
        identifier=notice["id"],
        sender=sender,
        sent=_format_time(notice["sent"]),
        status="Exercise" if notice["exercise"] else "Actual",
        msgType=_MESSAGE_TYPES[notice["event"]],
        scope="Restricted",
        restriction="For the port's operators. It is not an official flood warning.",
        note=DataOrigin.SIMULATED.notice if notice["simulated"] else None,
        references=" ".join(
            f"{sender},{r['id']},{_format_time(r['sent'])}" for r in notice["references"]
        ),
    )
    info = SubElement(alert, "info")
    _add_elements(
        info,
        language="en-GB",
        category="Met",
        event="Flood forecast unavailable" if notice["state"] == "stale" else "Coastal flood",
        responseType=response,
        urgency=urgency,
        severity=severity,
        certainty=certainty,
        expires=_format_time(notice["expires"]),
        headline=notice["headline"],
        description=notice["text"],
    )
    flood_map = notice.get("flood_map")  # a notice in a store of format 2 has none
    for asset in flood_map["assets"] if flood_map and flood_map["available"] else ():
        if asset["state"] != "dry":
            value = f"{asset['name']}: {describe_asset(asset)}"
            _add_elements(SubElement(info, "parameter"), valueName="asset", value=value)
    _add_elements(SubElement(info, "area"), areaDesc=notice["port"])
    indent(alert)
    return bytes(tostring(alert, "utf-8", xml_declaration=True))
