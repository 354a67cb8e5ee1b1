"""`ell segment`: a saved model's labels for images, a frame folder or a bag."""

from __future__ import annotations

from ell_core.errors import InputError
from ell_core.files import write_json
from ell_core.image_files import list_images, write_labels
from ell_experiments.config import SegmentConfig
from ell_experiments.console import progress_bar
from ell_experiments.sources import open_pictures
from ell_perception.config import PerceptionConfig
from ell_perception.perception import Perception


def segment(config: SegmentConfig) -> None:
    if list_images(config.out) or (config.out / "classes.json").exists():
        raise InputError(f"{config.out} already holds images or labels: choose another --out")
    pictures = open_pictures(config, colour_only=config.inputs == "rgb")
    same_building = config.inputs == "rgbd+memory"
    given = config.model_dump(include=set(PerceptionConfig.model_fields), exclude_none=True)
    perception = Perception(PerceptionConfig.parse({**given, "same_building": same_building}))
    if not perception.trained:
        raise InputError(f"{config.model} has had no label yet: give it some with run or replay")
    perception.begin_building(pictures.name, None)
    with progress_bar() as progress:
        task = progress.add_task(pictures.name, total=len(pictures), status="")
        for picture in pictures:
            labels = perception.segment(picture.frame)
            write_labels(config.out / f"{picture.stem}.png", labels, perception.classes)
            progress.advance(task)
    write_json(config.out / "classes.json", perception.classes.to_json())
    print(config.out)
