import subprocess
import sys


def test_loading_the_network_leaves_no_telemetry_in_the_home_folder(tmp_path):
    # A bare environment, since ONNX Runtime keeps quiet by itself where it finds a variable such as CI.
    code = "import stainwise.predict.models"
    subprocess.run([sys.executable, "-c", code], env={"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.rglob("*"))
