import psutil

from aerodet.data import cache
from aerodet.inference.runtime import Sizing


def test_a_worker_holds_a_bounded_part_of_the_cache(demo, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MOST_HELD_BYTES", 4 * 2**20)
    images = cache.ImageCache(demo.samples, Sizing(384, 4096, 1), tmp_path)
    first = images.image(0)
    expected = first.copy()
    assert all(images.image(index).max() for index in range(len(images)))
    (held,) = (each.rss for each in psutil.Process().memory_maps() if each.path.startswith(str(tmp_path)))
    assert held < 10 * 2**20 < next(tmp_path.glob("*.rgb")).stat().st_size / 5  # pages are mapped in blocks
    assert (first == expected).all()
