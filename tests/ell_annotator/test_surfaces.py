"""Clicks that spread: each of depth, normals and colour must stop one by itself."""

import math
from dataclasses import replace

import numpy as np
import pytest

from ell_annotator.surfaces import Surfaces
from ell_core.frame import Frame
from support.page import CEILING, FLOOR, SOFA, middle_of, view

GREY = np.full((60, 80, 3), 128, np.uint8)


def spread(frame, *points, reach=0.5):
    return Surfaces(frame).spread(points, reach, np.ones(frame.intrinsics.shape, bool))


def with_depth(rgb, depth_m):
    return replace(Frame.from_photo(rgb), depth_m=np.broadcast_to(np.float32(depth_m), (60, 80)))


@pytest.mark.parametrize("class_id", [FLOOR, CEILING])
@pytest.mark.parametrize("size", [(128, 96), (1280, 960)])
def test_normals_part_surfaces_of_one_colour(class_id, size):
    truth = view(2.3, *size)
    colourless = replace(truth.frame, rgb=np.full_like(truth.frame.rgb, 200))
    region, wanted = spread(colourless, middle_of(truth, class_id)), truth.labels == class_id
    height_m = truth.frame.points_map_m()[..., 2]
    assert (np.abs(height_m[region] - np.median(height_m[wanted])) < 0.03).mean() > 0.99
    assert region[wanted].mean() > 0.85


def test_a_step_in_depth_parts_parallel_surfaces():
    region = spread(with_depth(GREY, np.where(np.arange(80) < 40, 2.0, 2.3)), (10, 30))
    assert region[:, :39].all() and not region[:, 40:].any()


@pytest.mark.parametrize("depth_m", [2.0, math.nan])
def test_colour_parts_one_plane_with_or_without_depth(depth_m):
    rgb = GREY.copy()
    rgb[20:40, 30:50] = (150, 60, 60)
    poster = spread(with_depth(rgb, depth_m), (40, 30))
    wall = spread(with_depth(rgb, depth_m), (5, 5))
    assert (poster == (rgb[..., 0] == 150)).mean() > 0.995
    assert (wall == (rgb[..., 0] == 128)).mean() > 0.995


def test_a_click_crosses_noise_shading_and_holes_in_depth():
    rng = np.random.default_rng(0)
    rgb = (GREY + np.linspace(-25, 25, 80)[:, None] + rng.normal(0, 3, GREY.shape)).astype(np.uint8)
    depth_m = rng.normal(2, 0.004, (60, 80))
    depth_m[:, 50:58] = np.nan
    assert spread(with_depth(rgb, depth_m), (30, 30)).mean() > 0.98


def test_more_reach_takes_more():
    rgb = GREY.copy()
    rgb[:, 40:] = 155
    frame = Frame.from_photo(rgb)
    assert spread(frame, (10, 30), reach=0).mean() == pytest.approx(0.5, abs=0.02)
    assert spread(frame, (10, 30), reach=1).all()


def test_a_scribble_takes_each_surface_that_it_crosses():
    truth = view()
    region = spread(truth.frame, middle_of(truth, FLOOR), middle_of(truth, SOFA))
    assert region[truth.labels == FLOOR].mean() > 0.85
    assert region[truth.labels == SOFA].mean() > 0.3
    assert np.isin(truth.labels[region], [FLOOR, SOFA]).mean() > 0.97


@pytest.mark.parametrize("seed", range(12))
def test_any_click_on_any_frame_marks_its_pixel_and_only_allowed_ones(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(1, 40, 2)
    depth_m = np.where(rng.random((height, width)) < rng.random(), np.nan, rng.uniform(0, 5))
    photo = Frame.from_photo(rng.integers(0, 256, (height, width, 3), np.uint8))
    allowed, (row, column) = rng.random((height, width)) < 0.8, rng.integers((height, width))
    allowed[row, column] = True
    surfaces = Surfaces(replace(photo, depth_m=depth_m.astype(np.float32)))
    region = surfaces.spread([(column, row)], rng.random(), allowed)
    assert region[row, column] and not region[~allowed].any()
