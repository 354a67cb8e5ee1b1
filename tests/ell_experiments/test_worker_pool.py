import os

import pytest

from ell_core.errors import ConfigError
from ell_experiments.workers import worker_pool


def test_a_worker_that_dies_is_reported_in_one_line():
    with pytest.raises(ConfigError, match="fewer --workers"), worker_pool(1, None) as (submit, _):
        submit(os._exit, 1).result()
