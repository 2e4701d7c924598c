"""Encoding of a simulation's animation."""

import io
from collections.abc import Sequence

from PIL import Image

from crestline.core.data_origin import DataOrigin


def encode_simulated_gif(images: Sequence[Image.Image], frame_duration_ms: int) -> bytes:
    """Encode a looping GIF whose comment labels it as simulated.

    Parameters
    ----------
    images : sequence of PIL.Image.Image
        At least one frame. All share one palette.
    frame_duration_ms : int
        Display time of each frame [ms].

    Returns
    -------
    bytes
        The content of the file.
    """
    file = io.BytesIO()
    images[0].save(
        file,
        "GIF",
        save_all=True,
        append_images=images[1:],
        duration=frame_duration_ms,
        loop=0,
        optimize=False,
        comment=DataOrigin.SIMULATED.notice,
    )
    return file.getvalue()
