"""The page in headless Chromium, on the real perception stage."""

from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect

from ell_annotator.backend import Phase
from ell_core.metrics import pixel_accuracy
from ell_core.outputs import Plan
from ell_mapper.config import MapperConfig
from ell_mapper.mapper import Mapper
from support.page import (
    FLOOR,
    SOFA,
    WALL,
    Person,
    ask,
    chromium,
    human_labels,
    middle_of,
    until,
    view,
)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def human():
    with human_labels() as human:
        yield human


@contextmanager
def labelling(browser, human, **device):
    """A person in front of an open request. The page may neither fail nor call anyone else."""
    key, faults = ask(human, view()), []
    with browser.new_context(**device) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("request", lambda r: r.url.startswith((human.url, "data:")) or faults.append(r))
        page.goto(human.url)
        person = Person(page, view().labels.shape)
        person.wait_for_frame(key)
        yield person
    assert not faults


def stored(human):
    """The first request's label as perception has it."""
    if not human.perception.label_ids():
        return np.full_like(view().labels, -1)
    return human.perception.label(0).labels


def test_clicks_improve_the_prediction_and_deleting_them_unlearns(browser, human):
    truth, unseen, perception = view(), view(2.1), human.perception

    def accuracy():
        return pixel_accuracy(perception.segment(unseen.frame, "rgbd"), perception.classes, unseen)

    with labelling(browser, human) as person:
        page, scores = person.page, [accuracy()]
        canvas = page.locator("#canvas")
        for class_id in (WALL, FLOOR, SOFA):
            shown = canvas.get_attribute("data-guess")
            person.pick(truth.classes[class_id])
            person.click(middle_of(truth, class_id))
            until(lambda class_id=class_id: (stored(human) == class_id).any())
            person.wait_until_learned()
            expect(canvas).not_to_have_attribute("data-guess", shown)
            scores.append(accuracy())
        assert scores == sorted(set(scores)) and scores[-1] > 0.7
        marked = stored(human) >= 0
        assert marked.mean() < 0.9, "the guess became a label without being accepted"
        assert (stored(human) == truth.labels)[marked].mean() > 0.97

        page.keyboard.press("Shift+A")
        until(lambda: (stored(human) >= 0).all())
        page.keyboard.press("Enter")
        expect(page.locator("body")).to_have_attribute("data-view", "live")

        page.get_by_role("button", name="0 · labelled").click()
        page.get_by_role("button", name="Delete label").click()
        until(lambda: not perception.trained)
        page.keyboard.press("z")
        until(lambda: accuracy() > 0.7)


def test_brush_polygon_eraser_and_a_class_whose_name_is_markup(browser, human):
    name, renamed = "<img src=x onerror=alert(1)>", "<b>=bold</b>"
    with labelling(browser, human) as person:
        page, keyboard = person.page, person.page.keyboard
        keyboard.press("c")
        keyboard.type(f"{name}\n")
        chosen = page.locator("#class-list [aria-pressed=true]")
        expect(chosen).to_have_text(name)
        class_id = human.perception.classes.id_of(name)

        keyboard.press("p")
        person.click((10, 10), (40, 10), (40, 30))
        page.reload()
        person.wait_for_frame(human.desk.sheets()[0].key)
        person.click((10, 30), (10, 10))
        until(lambda: (stored(human)[11:30, 11:40] == class_id).all())
        assert (stored(human) >= 0).sum() == pytest.approx(31 * 21, rel=0.08)

        keyboard.type("b2")
        person.drag((60, 70), (110, 70))
        until(lambda: (stored(human)[70, 60:111] == FLOOR).all())
        keyboard.press("e")
        person.click((85, 70))
        until(lambda: stored(human)[70, 85] == -1)
        keyboard.press("Control+z")
        until(lambda: stored(human)[70, 85] == FLOOR)

        person.pick(name)
        page.locator("#rename").click()
        keyboard.type(f"{renamed}\n")
        expect(chosen).to_have_text(renamed)
        assert human.perception.classes[class_id] == renamed
        assert page.locator("#class-list :is(img, b)").count() == 0


def test_edits_outlive_a_dropped_connection_and_a_reload(browser, human):
    with labelling(browser, human) as person:
        page = person.page
        page.on("dialog", lambda leaving: leaving.accept())
        page.keyboard.type("b1")
        page.context.set_offline(True)
        person.click((20, 20), (60, 20), (100, 20))
        page.keyboard.press("z")
        expect(page.locator("#saved")).to_have_text("4 kept to send")
        expect(page.locator("#finish")).to_be_disabled()
        page.get_by_role("button", name="Pause").click()
        expect(page.locator("#toast")).to_contain_text("Could not pause")

        page.route("**/edits", lambda route: route.abort())
        page.context.set_offline(False)
        page.reload()
        assert not human.perception.label_ids()
        page.unroute("**/edits")
        person.wait_until_learned()
        assert stored(human)[20, [20, 60, 100]].tolist() == [WALL, WALL, -1]
        assert human.desk.phase is Phase.RUNNING, "a command was sent late"


def test_on_a_tablet_two_fingers_zoom_and_one_marks(browser, human):
    tablet = {"viewport": {"width": 820, "height": 1180}, "has_touch": True, "is_mobile": True}
    with labelling(browser, human, **tablet) as person:
        page = person.page
        screen = page.context.new_cdp_session(page)
        page.get_by_role("button", name="Brush").tap()
        page.get_by_title("sofa", exact=True).tap()
        x, y = person.on_screen((64, 48))
        for kind, apart in (
            ("touchStart", 50),
            ("touchMove", 100),
            ("touchMove", 200),
            ("touchEnd", 0),
        ):
            fingers = [{"x": x + side * apart, "y": y, "id": side + 1} for side in (-1, 1) if apart]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        page.touchscreen.tap(*person.on_screen((104, 48)))
        marks = np.argwhere(until(lambda: human.perception.label_ids()) and stored(human) == SOFA)
        assert np.abs(marks - (48, 64 + 40 / 4)).max() <= 2


def test_the_live_view_and_the_robots_controls(browser, human):
    frame = view().frame
    plan = Plan(np.array([frame.base.xy_m, (2.0, 2.5)]), (2.0, 2.5), 0, forward_blocked=False)
    assert human.watch(frame, Mapper(MapperConfig()).update(frame, None), plan)
    with labelling(browser, human) as person:
        page = person.page
        page.keyboard.press("x")
        expect(page.get_by_role("button", name="0 · no label")).to_be_visible()
        expect(page.locator("#camera")).to_have_js_property("naturalWidth", 128)
        expect(page.locator("#map-caption")).to_contain_text("m²")
        for button, phase in (("Pause", "Paused"), ("Resume", "Running"), ("Stop", "Paused")):
            page.get_by_role("button", name=button, exact=True).click()
            expect(page.locator("#phase")).to_have_text(phase)
        page.get_by_role("button", name="End the run").click()
        expect(page.locator("#phase")).to_have_text("Run ended")
