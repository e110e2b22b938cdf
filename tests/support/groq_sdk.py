"""Stand-ins for the programs of Groq's SDK, so that groqflow's own code for the card can run.

They compile nothing, and "execute" on the CPU. Their arguments and files follow groqflow 4.3.1's
compile.py, onnx_helpers.py and execute.py. No figure from them means anything.
"""

from labproof.system.environments import environment

_PROGRAMS = {
    "lspci": 'print("01:00.0 1200: 1de0:0000")',
    "onnxmodelanalyzer": "print(\"['MatMul']\\nunsupported:\\n[]\")",
    "groq-compiler": """
Path(option("-o") + ".aa").touch()
Path(option("--save-stats")).write_text('{"total_cycles": 900}')
""",
    "aa-latest": 'Path(option("--output-iop")).touch()',
    "groqmodel_execute_exe": """
import numpy, onnxruntime

_program, _chips, folder, outputs_file, latency_file, _, repetitions, *_ = sys.argv
if repetitions == "1":  # a call, and no benchmark
    (model,) = Path(folder).glob("onnx/*f16.onnx")
    session = onnxruntime.InferenceSession(str(model))
    (inputs,) = numpy.load(Path(folder, "inputs.npy"), allow_pickle=True)
    for name, array in inputs.items():
        if array.dtype == "int32":  # groqflow narrows these for the chip
            inputs[name] = array.astype("int64")
    output_name = session.get_outputs()[0].name
    numpy.save(outputs_file, [{output_name: session.run(None, inputs)[0]}])
numpy.save(latency_file, 12.345)
""",
}
_OPENING = """
import sys
from pathlib import Path

def option(flag):
    return sys.argv[sys.argv.index(flag) + 1]
"""


def stand_in_sdk(folder, monkeypatch):
    """Write the stand-ins in `folder`, and make groqflow find them."""
    python = environment("groqflow") / "bin/python"
    folder.mkdir()
    for name, code in _PROGRAMS.items():
        (folder / name).write_text(f"#!{python}\n{_OPENING}\n{code}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=":")
    monkeypatch.setenv("GROQFLOW_SKIP_SDK_CHECK", "True")
