import subprocess
import sys

SCRIPT = """
import gc, sys
from corrsurv_tf import runtime
runtime.claim_process()
runtime.start_tensorflow()
assert "keras" in sys.modules and not {"sklearn", "matplotlib"} & set(sys.modules) and gc.isenabled()
import sklearn, matplotlib
"""


def test_a_claimed_process_starts_quietly_without_the_extras_and_can_import_them_later():
    assert subprocess.run([sys.executable, "-c", SCRIPT], check=True, capture_output=True).stderr == b""
