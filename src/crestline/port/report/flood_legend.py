"""The flood map's colours and wording, which the web server imports without the terrain's code."""

DEPTH_BREAKS = (0.15, 0.5, 1.0)
"""Limits between the classes of `DEPTH_COLOURS` [m]."""
DEPTH_COLOURS = {
    "under 0.15 m": "#ffd24d",
    "0.15 to 0.5 m": "#fb8a2e",
    "0.5 to 1 m": "#d6264f",
    "over 1 m": "#5c1080",
}
SEA_COLOUR, NO_DATA_COLOUR, HATCH_COLOUR = "#9cc3e0", "#4a5261", "#7c8894"
LEGEND_COLOURS = DEPTH_COLOURS | {"sea": SEA_COLOUR, "no terrain data": NO_DATA_COLOUR}
"""Colour by label."""
OUTSIDE_DOMAIN_NOTE = (
    "These levels are outside the flood model's training range, so the depths approach those of"
    " the connected bathtub."
)
