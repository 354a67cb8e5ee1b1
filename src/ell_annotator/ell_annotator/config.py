"""Settings of the labelling page."""

from pydantic import Field

from ell_core.config import Config


class AnnotatorConfig(Config):
    """The web page on which a person watches the robot and labels its frames."""

    page_host: str = Field("127.0.0.1", min_length=1)
    """Address that the page listens on. Any but a loopback one makes it require a token: the value
    of the environment variable ELL_PAGE_TOKEN, or a random one that is printed with the link."""
    page_port: int = Field(8642, ge=0, le=65535)
    """Port of the page; 0 takes any free one."""
    label_wait_s: float = Field(60.0, ge=0)
    """How long the robot waits for a label while nobody works on one. Then it goes on, and the
    request stays in the queue. With 0 it never waits."""
    finish_wait_s: float = Field(900.0, ge=0)
    """How long the page stays up after a building's last frame, for the queue and for corrections,
    while nobody works on it."""
