import numpy as np
import psutil

from aerodet.data.cache import ImageCache
from aerodet.inference.runtime import Sizing, decode, resize


def test_any_window_holds_the_resized_images_pixels(demo, tmp_path):
    rng, samples = np.random.default_rng(0), demo.samples[:3]
    cache = ImageCache(samples, Sizing(352, 4096, 1), tmp_path)
    for index, (width, height) in enumerate(cache.sizes):
        image = resize(decode(samples[index].location.read()), (width, height))
        corners = [[np.sort(rng.choice(side + 1, 2, replace=False)) for side in (width, height)] for _ in range(50)]
        for (left, right), (top, bottom) in [*corners, ((0, width), (0, height)), ((128, 256), (height - 1, height))]:
            window = np.zeros((bottom - top, right - left, 3), np.uint8)
            cache.read_into(window, index, left, top)
            assert (window == image[top:bottom, left:right]).all()


def test_a_cache_outlives_its_file_and_then_lets_go_of_it(demo, tmp_path):
    descriptors = psutil.Process().num_fds()
    cache = ImageCache(demo.samples[:1], Sizing(352, 4096, 1), tmp_path)
    next(tmp_path.glob("*.strips")).unlink()
    cache.read_into(window := np.zeros((9, 9, 3), np.uint8), 0, 0, 0)
    assert window.any()
    del cache
    assert psutil.Process().num_fds() <= descriptors
