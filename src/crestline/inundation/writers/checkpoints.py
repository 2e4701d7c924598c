"""The depth frames and the solver's state on disk, so that an interrupted run can resume.

Format version 1 is a directory. `state.npz` holds the arrays of the solver's state and `header`,
UTF-8 JSON with the fields of `CheckpointHeader`. `depth-0.nc`, `depth-1.nc` and so on hold the
frames up to that state. A file that is being written is never named by a saved header, so a killed
process leaves a valid checkpoint.
"""

import json
import os
import shutil
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crestline.core.arrays import Array
from crestline.core.errors import InputError
from crestline.geospatial.grid import Raster
from crestline.io.array_archives import ARRAY_ARCHIVE_ERRORS, read_arrays
from crestline.io.netcdf import NetcdfFrameReader, NetcdfFrameWriter
from crestline.io.netcdf_checks import NETCDF_ERRORS, check_netcdf

FORMAT, VERSION = "crestline inundation checkpoint", 1
_STATE_FILE, _HEADER = "state.npz", "header"


@dataclass(frozen=True)
class CheckpointHeader:
    """Where a run stood.

    Attributes
    ----------
    case_digest : str
        Identifies the settings and the input files.
    stop_index : int
        The last stop of the schedule that was reached.
    cpu_time : float
        In the solver so far [s].
    """

    case_digest: str
    stop_index: int
    cpu_time: float


class CheckpointStore:
    """One run's frames and latest checkpoint.

    Parameters
    ----------
    directory : pathlib.Path
        Owned by the store, which deletes it.
    create_writer : callable
        Creates a frame file at the given path.
    """

    def __init__(self, directory: Path, create_writer: Callable[[Path], NetcdfFrameWriter]) -> None:
        self._directory, self._create_writer = directory, create_writer
        self._segment_count = 0
        self._writer: NetcdfFrameWriter | None = None

    @property
    def has_checkpoint(self) -> bool:
        """Whether a state has been saved."""
        return (self._directory / _STATE_FILE).is_file()

    def append_frame(self, time: float, *frames: Raster) -> None:
        """Append a frame.

        Parameters
        ----------
        time : float
            Since the start [s].
        *frames : ndarray
            North-up; one for each variable of the frame file [m].
        """
        if self._writer is None:
            self._directory.mkdir(parents=True, exist_ok=True)
            self._writer = self._create_writer(self._build_segment_path(self._segment_count))
            self._segment_count += 1
        self._writer.append_frame(time, *frames)

    def save_state(self, header: CheckpointHeader, state: Mapping[str, Array]) -> None:
        """Atomically replace the checkpoint, which includes the frames so far.

        Parameters
        ----------
        header : CheckpointHeader
            Where the run stands.
        state : mapping
            The solver's arrays.
        """
        self.close()
        document = {
            "format": FORMAT,
            "version": VERSION,
            "case_digest": header.case_digest,
            "stop_index": header.stop_index,
            "cpu_time_s": header.cpu_time,
            "segment_count": self._segment_count,
        }
        arrays = {**state, _HEADER: np.frombuffer(json.dumps(document).encode(), np.uint8)}
        temporary = self._directory / f"{_STATE_FILE}.partial"
        with temporary.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(self._directory / _STATE_FILE)

    def load_state(self) -> tuple[CheckpointHeader, dict[str, Array]]:
        """Load the checkpoint, and continue after the frames that were saved with it.

        Returns
        -------
        tuple[CheckpointHeader, dict[str, ndarray]]
            The header and the solver's arrays.
        """
        hint = "Run without --resume to start again."
        try:
            state = read_arrays(self._directory / _STATE_FILE)
            document = json.loads(state.pop(_HEADER).tobytes())
            if document["format"] != FORMAT or document["version"] > VERSION:
                raise InputError(
                    f"The checkpoint in {self._directory} has format version"
                    f" {document['version']}; this Crestline reads up to version {VERSION}.",
                    hint=f"Upgrade Crestline. Or: {hint}",
                )
            self._segment_count = int(document["segment_count"])
            if self._segment_count < 1:
                raise ValueError(f"segment_count must be >= 1, got {self._segment_count}")
            for path in map(self._build_segment_path, range(self._segment_count)):
                with path.open("rb") as file:
                    check_netcdf(file, path.name, is_windowed=True)
                with NetcdfFrameReader(path, "depth") as frames:
                    for index in range(len(frames.times)):
                        frames[index]
            header = CheckpointHeader(
                str(document["case_digest"]),
                int(document["stop_index"]),
                float(document["cpu_time_s"]),
            )
        except InputError:
            raise
        except (*ARRAY_ARCHIVE_ERRORS, *NETCDF_ERRORS) as error:
            raise InputError(
                f"The checkpoint in {self._directory} is damaged: {error}", hint=hint
            ) from None
        return header, state

    def export_frames(self, path: Path) -> None:
        """Put all the frames into one NetCDF file.

        Parameters
        ----------
        path : pathlib.Path
            The file to create, on the store's file system.
        """
        self.close()
        if not self.has_checkpoint:
            self._build_segment_path(0).replace(path)
            return
        writer = self._create_writer(path)
        try:
            for segment in range(self._segment_count):
                with ExitStack() as stack:
                    readers = [
                        stack.enter_context(
                            NetcdfFrameReader(self._build_segment_path(segment), name)
                        )
                        for name in writer.variable_names
                    ]
                    for index, time in enumerate(readers[0].times):
                        writer.append_frame(time, *(frames[index] for frames in readers))
        finally:
            writer.close()

    def close(self) -> None:
        """Close the frame file that is being written."""
        if self._writer is not None:
            self._writer.close()
            self._writer = None

    def delete_files(self) -> None:
        """Delete the frames and the checkpoint."""
        self.close()
        shutil.rmtree(self._directory, ignore_errors=True)
        self._segment_count = 0

    def _build_segment_path(self, index: int) -> Path:
        """Return the path of one file of frames."""
        return self._directory / f"depth-{index}.nc"
