"""The stages' types survive ROS's serialisation bit for bit."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support.ros import require_ros

require_ros()

from rclpy.serialization import deserialize_message, serialize_message

from ell_core.annotation import Annotation
from ell_core.camera import Intrinsics
from ell_core.classes import MPCAT40, ClassList
from ell_core.errors import InputError, LabelError
from ell_core.frame import Frame
from ell_core.grid import OccupancyGrid
from ell_core.outputs import SemanticCloud
from ell_core.pose import Pose
from ell_ros import clouds, messages

pytestmark = pytest.mark.ros


def sent(message):
    return deserialize_message(serialize_message(message), type(message))


def random_frame(rng):
    height, width = rng.integers(1, 40, 2).tolist()
    camera, base = (
        Pose(tuple(rng.normal(size=3)), tuple(Rotation.from_rotvec(rng.normal(size=3)).as_quat()))
        for _ in range(2)
    )
    depth_m = rng.uniform(-1, 9, (height, width)).astype(np.float32)
    return Frame(
        rgb=rng.integers(0, 256, (height, width, 3), np.uint8),
        depth_m=np.where(depth_m > 0, depth_m, np.float32(np.nan)),
        intrinsics=Intrinsics(*rng.uniform(1, 500, 4), width, height),
        camera=camera,
        base=base,
        stamp_ns=int(rng.integers(2**60)),
    )


@pytest.mark.parametrize("seed", range(10))
def test_an_annotation_crosses_unchanged(seed):
    rng = np.random.default_rng(seed)
    frame, classes = random_frame(rng), ClassList({0: "Küche", 255: "<b>"})
    labels = rng.choice(np.array([-1, 0, 255], np.int16), frame.depth_m.shape)
    labels[0, 0] = 0
    back = messages.read_annotation(
        sent(messages.annotation_message(Annotation(frame, labels, classes)))
    )
    assert back.classes == classes
    np.testing.assert_array_equal(back.labels, labels)
    for name in ("rgb", "depth_m", "intrinsics", "camera", "base", "stamp_ns"):
        np.testing.assert_equal(getattr(back.frame, name), getattr(frame, name))


def test_a_grid_keeps_its_layout_and_its_resolution():
    cells = np.array([[-1, 0, 100, 0], [0, 0, -1, 0]], np.int8)[:, :3]
    message = sent(messages.grid_message(OccupancyGrid(cells, (-0.15, 3.3), 0.05)))
    assert (message.info.width, message.data[2]) == (3, 100)
    back = messages.read_grid(message)
    assert (back.cell_m, back.origin_xy_m) == (0.05, (-0.15, 3.3))
    np.testing.assert_array_equal(back.cells, cells)


@pytest.mark.parametrize("count", [0, 1, 50])
def test_a_cloud_keeps_its_points_and_has_rvizs_colours(count):
    points_m = np.random.default_rng(0).normal(size=(count, 3)).astype(np.float32)
    message = sent(
        clouds.cloud_message(SemanticCloud(points_m, np.ones(count, np.int16)), MPCAT40, 0)
    )
    back = clouds.read_cloud(message)
    np.testing.assert_array_equal(back.points_map_m, points_m)
    assert back.labels.tolist() == [1] * count
    assert bytes(message.data[12:15]) == (bytes.fromhex("e8c7ae") if count else b"")


def test_a_mask_of_eight_bits_is_read_by_its_class_list_and_other_images_are_refused():
    ids = np.array([[0, 3]], np.uint8)
    labels = messages.read_labels(messages.image_message(ids, "mono8"), ClassList({3: "chair"}))
    assert labels.tolist() == [[-1, 3]]
    with pytest.raises(LabelError, match="16SC1 or mono8"):
        messages.read_labels(messages.image_message(ids, "32FC1"), MPCAT40)


def test_a_frame_whose_parts_do_not_fit_is_refused():
    message = messages.frame_message(random_frame(np.random.default_rng(0)))
    message.view.width += 1
    with pytest.raises(InputError, match="size"):
        messages.read_frame(message)
