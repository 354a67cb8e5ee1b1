"""`ell export`."""

from ell_experiments.config import ExportConfig
from ell_perception.export import export_onnx


def export(config: ExportConfig) -> None:
    export_onnx(config.model, config.out)
    print(config.out)
