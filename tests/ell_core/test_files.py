import numpy as np
import pytest
import trimesh

from ell_core.classes import ClassList
from ell_core.config import RobotConfig
from ell_core.errors import ConfigError, InputError
from ell_core.files import read_yaml, replacing
from ell_core.outputs import SemanticCloud
from ell_core.ply_files import write_semantic_ply


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as scratch:
        scratch.write_text("ne")
        raise KeyboardInterrupt
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("a.txt", "old")]


@pytest.mark.parametrize(
    ("text", "reason"), [("a: [", "not valid"), ("#" * 2**21, "limit")], ids=["cut", "big"]
)
def test_bad_yaml_is_named(tmp_path, text, reason):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InputError, match=reason):
        read_yaml(tmp_path / "a.yaml")


def test_settings_errors_name_the_field_the_value_and_the_fix():
    with pytest.raises(ConfigError, match="unknown setting 'radius': did you mean 'radius_m'"):
        RobotConfig.parse({"radius": 1})
    with pytest.raises(ConfigError, match=r"'step_m' is -1: .* greater than 0"):
        RobotConfig.parse({"step_m": -1})


def test_a_mesh_library_opens_the_labelled_cloud_whatever_the_class_names(tmp_path):
    cloud = SemanticCloud(np.eye(3, dtype=np.float32), np.array([1, 9, 1], np.int16))
    write_semantic_ply(tmp_path / "a.ply", cloud, ClassList({1: "wall", 9: "café end_header"}))
    loaded = trimesh.load(tmp_path / "a.ply")
    assert loaded.vertices.tolist() == np.eye(3).tolist()
    assert loaded.colors[0, :3].tolist() == [0xAE, 0xC7, 0xE8]
