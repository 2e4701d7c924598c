"""Bed profile of the flume: the toe, the face, the crest and the landward side."""

import math
from dataclasses import dataclass

import numpy as np

from crestline.core.arrays import Floats
from crestline.core.errors import InputError
from crestline.flume.settings.case import FlumeCase


@dataclass(frozen=True)
class FlumeBed:
    """Bed profile as a polyline.

    Attributes
    ----------
    points : Floats
        Rows of (x, z) from the toe landward [m]. Seaward of the toe is the floor, at z = 0.
    has_crest : bool
        Whether water can overtop and leave. If not, the last point is the top of an end wall.
    """

    points: Floats
    has_crest: bool

    @property
    def toe(self) -> float:
        """Position x of the toe [m]."""
        return float(self.points[0, 0])

    @property
    def top(self) -> float:
        """Maximum height above the floor [m]."""
        return float(self.points[:, 1].max())

    @property
    def face(self) -> Floats:
        """Points from the toe to the crest's seaward edge [m]."""
        return self.points[: self.points[:, 1].argmax() + 1]

    @property
    def crest_edges(self) -> tuple[float, float]:
        """Positions x of the crest's seaward and landward edges [m]."""
        highest = self.points[self.points[:, 1] == self.top, 0]
        return float(highest[0]), float(highest[-1])

    @property
    def step_positions(self) -> Floats:
        """Positions x of the segments that are steeper than 80° [m]."""
        run, rise = np.diff(self.points, axis=0).T
        return np.asarray(self.points[:-1][run < 0.18 * np.abs(rise), 0])

    def interpolate_height(self, x: Floats) -> Floats:
        """Interpolate the bed height.

        Parameters
        ----------
        x : Floats
            Positions along the flume [m].

        Returns
        -------
        Floats
            Height above the floor [m].
        """
        return np.asarray(np.interp(x, self.points[:, 0], self.points[:, 1], left=0))

    def find_face_x(self, level: float) -> float:
        """Find where the face first reaches a level; for the still-water depth, the shoreline.

        Parameters
        ----------
        level : float
            Height above the floor [m].

        Returns
        -------
        float
            Position x [m]; that of the crest's seaward edge if `level` is above it.
        """
        face = self.face
        above = max(int(np.argmax(face[:, 1] >= min(level, self.top))), 1)
        return float(np.interp(level, *face[above - 1 : above + 1].T[::-1]))


def build_bed(
    case: FlumeCase, *, source_x: float, wall_height: float, default_distance: float | None = None
) -> FlumeBed:
    """Build the bed from `flume.bed`, from [dike], or as a vertical end wall.

    Parameters
    ----------
    case : FlumeCase
        Case settings.
    source_x : float
        Position from which `wave.distance` is measured [m].
    wall_height : float
        Height of the end wall, added if the bed does not rise above still water [m].
    default_distance : float | None, optional
        Value of `wave.distance` if the case has neither that nor `flume.length` [m].

    Returns
    -------
    FlumeBed
        The bed profile.

    Raises
    ------
    InputError
        If the geometry is incomplete or inconsistent.
    """
    depth, length, distance = case.flume.depth, case.flume.length, case.wave.distance
    if distance is None and length is None:
        distance = default_distance
    if case.flume.bed:
        points = _build_polyline(case)
    elif distance is None and length is None:
        raise InputError("The case needs wave.distance, or flume.length.")
    elif dike := case.dike:
        if dike.height <= depth:
            raise InputError(
                f"The dike (dike.height = {dike.height:g} m) does not rise above the water"
                f" (flume.depth = {depth:g} m).",
                hint="dike.height is measured from the floor. For a submerged bar, use flume.bed.",
            )
        run = 0 if dike.slope_deg == 90 else dike.height / math.tan(math.radians(dike.slope_deg))
        toe = source_x + distance if distance else (length or 0) - run - dike.crest_width
        points = np.array([[0, 0], [run, dike.height], [run + dike.crest_width, dike.height]])
        points += (toe, 0)
    else:
        if distance and length and not math.isclose(source_x + distance, length):
            raise InputError(
                f"Without a dike, wave.distance ({distance:g} m) and flume.length ({length:g} m)"
                " give different positions of the end wall.",
                hint="Give only one of them.",
            )
        points = np.array([[length or source_x + (distance or 0), 0.0]])
    if length is not None:
        if points[-1, 0] > length * (1 + 1e-9):
            raise InputError(
                f"The dike or bed ends at x = {points[-1, 0]:.4g} m, beyond the flume's length of"
                f" {length:g} m.",
                hint="Increase flume.length, or omit it.",
            )
        if case.flume.bed:
            points = np.vstack([points, [length, points[-1, 1]]])
    has_crest = bool(points[:, 1].max() > depth)
    if not has_crest:
        points = np.vstack([points, [points[-1, 0], wall_height]])
    return FlumeBed(drop_repeated_points(points), has_crest)


def drop_repeated_points(points: Floats) -> Floats:
    """Remove each point that is within 1e-9 m of its predecessor.

    Parameters
    ----------
    points : Floats
        Rows of (x, z) [m].

    Returns
    -------
    Floats
        The remaining rows.
    """
    return np.asarray(points[np.r_[True, np.abs(np.diff(points, axis=0)).max(axis=1) > 1e-9]])


def _build_polyline(case: FlumeCase) -> Floats:
    """Validate `flume.bed`, and return its points from the toe landward."""
    if case.dike or case.wave.distance:
        raise InputError(
            "flume.bed defines both the shape and the position of the bed.",
            hint="Remove [dike] and wave.distance, or remove flume.bed.",
        )
    points = drop_repeated_points(np.array(case.flume.bed, dtype=float))
    if len(reversals := np.flatnonzero(np.diff(points[:, 0]) < 0)):
        raise InputError(
            f"In flume.bed, x decreases from {points[reversals[0], 0]:g} to"
            f" {points[reversals[0] + 1, 0]:g}.",
            hint="List the points as [x, z] along the flume. A bed cannot overhang.",
        )
    if len(zero_width := np.flatnonzero(points[2:, 0] == points[:-2, 0])):
        raise InputError(
            f"In flume.bed, three points have x = {points[zero_width[0], 0]:g}.",
            hint="Give the wall a non-zero thickness.",
        )
    points = np.vstack([[points[0, 0], 0], points])
    raised = np.flatnonzero(points[:, 1] > 0)
    return points[raised[0] - 1 :] if len(raised) else points[-1:]
