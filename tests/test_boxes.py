import numpy as np

from aerodet.boxes import area_inside


def test_area_inside_equals_a_count_of_pixels():
    rng = np.random.default_rng(0)
    for _ in range(50):
        corners = rng.integers(0, 30, (12, 2))
        boxes, regions = np.split(np.hstack([corners, corners + rng.integers(1, 15, (12, 2))]), [7])
        mask = np.zeros((50, 50))
        for x1, y1, x2, y2 in regions:
            mask[y1:y2, x1:x2] = 1
        assert area_inside(boxes, regions).tolist() == [mask[y1:y2, x1:x2].sum() for x1, y1, x2, y2 in boxes]
