"""Bags of every kind give the frames that went into them."""

import math
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from ell_core.camera import Intrinsics
from ell_core.errors import InputError
from ell_core.frame_folder import FrameFolder, FrameFolderWriter
from ell_core.pose import Pose
from ell_experiments.simulated_base.bag_writer import blank, hand_held_records, write_bag
from ell_experiments.simulated_base.drivers import SOURCES, Hardware, SimulatedBase
from ell_mapper.config import MapperConfig
from ell_mapper.mapper import Mapper
from ell_robot_bridge.bags import Bag
from ell_robot_bridge.config import BagConfig
from ell_robot_bridge.streams import Stream
from ell_ros.images import read_rgb
from ell_ros.poses import NS_PER_S
from support.worlds import box_world, flat, room

TINY = Hardware(camera=Intrinsics.from_hfov(64, 48, math.pi / 2), camera_hz=5, odometry_hz=10)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A hand-held walk whose floor is at z = -1.5."""
    path = tmp_path_factory.mktemp("folder")
    writer, lower = FrameFolderWriter(path), Pose((0.0, 0.0, -1.5))
    world = box_world(flat(), image_width=96, image_height=64)
    for index, view in enumerate(world.random_views(10, seed=0)):
        writer.put(str(index), replace(view.frame, camera=lower @ view.frame.camera))
    (path / "base_poses.txt").unlink()
    return FrameFolder(path)


def records_of(folder):
    return list(hand_held_records(item.frame for item in folder))


def map_of(recording):
    mapper = Mapper(MapperConfig())
    for item in recording:
        mapper.update(item.frame)
    return mapper.state.grid


def drive(base, seconds, speed_m_s=0.4):
    """The records of a drive, and the true pose at each stamp."""
    records, truth = [("/tf_static", 0, base.static_transforms())], {}
    for _ in range(round(seconds * 10)):
        base.body.command(speed_m_s, 0)
        arrived = base.advance(0.1)
        truth[time_ns := round(base.now_s * NS_PER_S)] = base.body.pose
        records += [(SOURCES[stream].topic, time_ns, message) for stream, message in arrived]
    return records, truth


def robot(solids, hardware=TINY):
    world = box_world(solids)
    world.reset(0, Pose.planar(1, 2, 0))
    return SimulatedBase(world, hardware, blank)


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        ("mcap", ""),
        ("mcap", "storage"),
        ("sqlite3", ""),
        ("sqlite3", "file"),
        ("sqlite3", "message"),
        ("ros1", ""),
        ("ros1", "lz4"),
    ],
)
def test_a_folder_written_as_a_bag_gives_the_same_frames_and_map(
    folder, tmp_path, storage, compression
):
    path = tmp_path / ("walk.bag" if storage == "ros1" else "walk")
    write_bag(path, records_of(folder), storage, compression)
    bag = Bag(path, BagConfig())
    assert (bag.name, len(bag)) == ("walk", len(folder))
    for read, written in zip(bag, folder, strict=True):
        np.testing.assert_array_equal(read.frame.rgb, written.frame.rgb)
        np.testing.assert_allclose(read.frame.depth_m, written.frame.depth_m, atol=1e-6)
        np.testing.assert_allclose(read.frame.base.matrix, written.frame.base.matrix, atol=1e-6)
    np.testing.assert_array_equal(map_of(bag).cells, map_of(folder).cells)


def test_a_lone_storage_file_reads_and_a_cut_off_one_is_named(folder, tmp_path):
    for storage, suffix in (("mcap", ".mcap"), ("sqlite3", ".db3")):
        write_bag(tmp_path / storage, records_of(folder), storage)
        lone = tmp_path / f"lone{suffix}"
        shutil.copy(next((tmp_path / storage).glob(f"*{suffix}")), lone)
        assert len(Bag(lone, BagConfig())) == len(folder)
        lone.write_bytes(lone.read_bytes()[:100_000])
        with pytest.raises(InputError, match=f"lone{suffix} is cut off"):
            Bag(lone, BagConfig())
    with pytest.raises(InputError, match="not a bag"):
        Bag(tmp_path / "no", BagConfig())


def test_topics_are_found_only_where_there_is_one_choice(folder, tmp_path):
    records = records_of(folder)
    colours = [record for record in records if record[0] == "/camera/rgb/image"]
    for topic, time_ns, image in colours:
        copy = blank("sensor_msgs/msg/CompressedImage")
        copy.header, copy.format = image.header, "rgb8; png compressed bgr8"
        copy.data = cv2.imencode(".png", read_rgb(image)[..., ::-1])[1].ravel()
        records.append((f"{topic}/compressed", time_ns, copy))
    write_bag(tmp_path / "one", records)
    assert Bag(tmp_path / "one", BagConfig()).config.rgb_topic == "/camera/rgb/image"

    write_bag(tmp_path / "two", records + [("/rear/image", *rest) for _, *rest in colours])
    with pytest.raises(
        InputError, match="/camera/rgb/image and /rear/image: choose one with --rgb"
    ):
        Bag(tmp_path / "two", BagConfig())
    with pytest.raises(InputError, match=r"no such messages on /nope: .* /rear/image"):
        Bag(tmp_path / "two", BagConfig(rgb_topic="/nope"))
    bag = Bag(tmp_path / "two", BagConfig(rgb_topic="camera/rgb/image/compressed"))
    np.testing.assert_array_equal(next(iter(bag)).frame.rgb, folder[0].frame.rgb)


@pytest.mark.parametrize(
    ("missing", "message"),
    [("/tf", "TF does not join"), ("depth", "--depth-topic"), ("camera_info", "--rgb-info-topic")],
)
def test_what_a_bag_lacks_is_named(folder, tmp_path, missing, message):
    write_bag(tmp_path / "bag", [r for r in records_of(folder) if missing not in r[0]])
    with pytest.raises(InputError, match=message):
        Bag(tmp_path / "bag", BagConfig())


def test_wrong_depth_units_are_refused_until_a_scale_is_given(folder, tmp_path):
    records = records_of(folder)
    for topic, _, image in records:
        if "depth" in topic:
            image.data = np.frombuffer(image.data, "<u2").astype("<f4").view(np.uint8)
            image.encoding, image.step = "32FC1", 4 * image.width
    write_bag(tmp_path / "bag", records)
    with pytest.raises(InputError, match=r"depth_scale, probably to 0\.001"):
        Bag(tmp_path / "bag", BagConfig())
    frame = next(iter(Bag(tmp_path / "bag", BagConfig(depth_scale=0.001)))).frame
    np.testing.assert_allclose(frame.depth_m, folder[0].frame.depth_m, atol=1e-5)


@pytest.mark.parametrize(
    ("left_out", "settings"),
    [
        ({"/odom"}, {}),
        ({"/tf"}, {}),
        ({"/tf", "/tf_static"}, {"camera_mount": (0, 0, 1.25, 0, 30, 0)}),
    ],
    ids=["tf", "odometry and static tf", "odometry and a mount"],
)
def test_a_robots_bag_gives_true_poses(tmp_path, left_out, settings):
    records, truth = drive(robot(room(7, 4)), 4)
    write_bag(tmp_path / "bag", [record for record in records if record[0] not in left_out])
    frames = [item.frame for item in Bag(tmp_path / "bag", BagConfig.parse(settings))]
    assert len(frames) > 15
    for frame in frames:
        true = truth[frame.stamp_ns]
        np.testing.assert_allclose(frame.base.matrix, true.matrix, atol=0.005)
        np.testing.assert_allclose(frame.camera.matrix, (true @ TINY.mount).matrix, atol=0.005)


def test_frames_without_a_pose_are_left_out_with_a_warning(tmp_path, caplog):
    base = robot(room(7, 4))
    records, _ = drive(base, 2)
    base.muted = {Stream.TF, Stream.ODOMETRY}
    write_bag(tmp_path / "bag", records + drive(base, 2)[0])
    assert 7 < len(Bag(tmp_path / "bag", BagConfig())) < 11
    assert "have no pose" in caplog.text


def test_loop_closures_are_applied_to_the_frames_before_them(tmp_path):
    base = robot(room(40, 4), replace(TINY, drift=0.02, camera_hz=1))
    records, truth = [], {}
    for seconds in (25, 12, 2):
        more, more_truth = drive(base, seconds, speed_m_s=1.0)
        records, truth = records + more, truth | more_truth
        base.close_loop()
    assert base.map_from_odom.position_m[0] < -0.7
    write_bag(tmp_path / "bag", records)
    for item in Bag(tmp_path / "bag", BagConfig()):
        assert math.dist(item.frame.base.xy_m, truth[item.frame.stamp_ns].xy_m) < 0.04
