"""A figure in few colours, which makes its PNG a third of the size.

Pillow's quick method merges pale tints with white and bands a heat map, and its better ones are slow.
"""

import numpy as np
from PIL import Image

COLOURS = 128


def in_few_colours(image: Image.Image) -> Image.Image:
    """From opaque RGBA. Each colour that is kept is one of the figure's own, so white stays white."""
    found = image.getcolors(image.width * image.height) or []
    counts = np.array([count for count, _ in found])
    colours = np.array([colour for _, colour in found], np.uint8)
    channels = colours.T[:3].astype(np.int32)
    error, nearest, kept = np.full(len(found), 3 * 256**2), np.zeros(len(found), np.uint8), list[int]()
    while len(kept) < COLOURS and error.any():
        worst = int(np.argmax(counts * error))
        distance = ((channels - channels[:, [worst]]) ** 2).sum(axis=0)
        nearest[distance < error] = len(kept)
        error = np.minimum(error, distance)
        kept.append(worst)
    lookup = np.zeros(1 << 24, np.uint8)
    lookup[_packed(colours)] = nearest
    reduced = Image.fromarray(lookup[_packed(np.asarray(image))])
    reduced.putpalette(colours[kept, :3].tobytes())
    return reduced


def _packed(rgba: np.ndarray) -> np.ndarray:
    return rgba.view("<u4")[..., 0] & 0xFFFFFF
