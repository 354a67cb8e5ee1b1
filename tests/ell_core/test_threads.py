import os
import subprocess
import sys

import pytest

from ell_core.threads import SPIN_COUNT, limit_spinning


@pytest.mark.parametrize("chosen", [{"OMP_WAIT_POLICY": "ACTIVE"}, {"GOMP_SPINCOUNT": "7"}])
def test_a_users_choice_is_left_alone(monkeypatch, chosen):
    monkeypatch.setattr(os, "environ", dict(chosen))
    limit_spinning()
    assert os.environ == chosen


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux wheels use GNU OpenMP")
def test_the_command_sets_the_count_before_torch_reads_it():
    environment = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    shown = subprocess.run(
        [sys.executable, "-m", "ell_experiments", "export", "--model", "missing", "--out", "none"],
        env={**environment, "OMP_DISPLAY_ENV": "VERBOSE"},
        capture_output=True,
        text=True,
    )
    assert f"GOMP_SPINCOUNT = '{SPIN_COUNT}'" in shown.stderr
