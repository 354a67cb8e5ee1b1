"""`ell segment`: a saved model's labels for images, a frame folder or a bag."""

from __future__ import annotations

from ell_core.errors import InputError
from ell_core.files import write_json
from ell_core.image_files import list_images, write_labels
from ell_experiments.config import SegmentConfig
from ell_experiments.console import progress_bar
from ell_experiments.sources import open_pictures, own_classes
from ell_perception.config import PerceptionConfig
from ell_perception.perception import Perception


def segment(config: SegmentConfig) -> None:
    """Labels are in the ids of the source's own class list where it has one, else the model's."""
    if config.out.is_file():
        raise InputError(f"{config.out} is a file: give a folder for the output")
    if list_images(config.out) or (config.out / "classes.json").exists():
        raise InputError(f"{config.out} already holds images or labels: choose another --out")
    pictures = open_pictures(config, colour_only=config.inputs == "rgb")
    same_building = config.inputs == "rgbd+memory"
    given = config.model_dump(include=set(PerceptionConfig.model_fields), exclude_none=True)
    perception = Perception(PerceptionConfig.parse({**given, "same_building": same_building}))
    if not perception.trained:
        raise InputError(f"{config.model} has had no label yet: give it some with run or replay")
    perception.begin_building(pictures.name, None)
    classes = own_classes(config.source).merged(perception.classes)
    with progress_bar() as progress:
        task = progress.add_task(pictures.name, total=len(pictures), status="")
        for index, picture in enumerate(pictures):
            labels = classes.translate(perception.segment(picture.frame), perception.classes)
            if index == 0:  # no sooner, so that an early failure leaves the folder free
                write_json(config.out / "classes.json", classes.to_json())
            write_labels(
                config.out / f"{picture.stem}.png", labels, classes, indexed=config.indexed
            )
            progress.advance(task)
    print(config.out)
