"""Readers of scene files: glTF, Matterport3D, HM3D-Semantics, Replica and 2D maps."""
