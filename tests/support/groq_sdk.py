"""Stand-ins for the programs of Groq's SDK, so that groqflow's own code for the card can run.

They compile nothing, and "execute" on the CPU. Their arguments and files follow groqflow 4.3.1's
compile.py, onnx_helpers.py and execute.py. No figure from them means anything.
"""

from labproof.system.environments import environment

_PROGRAMS = {
    "lspci": 'print("01:00.0 1200: 1de0:0000")',
    "onnxmodelanalyzer": "print(\"['MatMul']\\nunsupported:\\n[]\")",
    "groq-compiler": """
open(sys.argv[sys.argv.index("-o") + 1] + ".aa", "w").close()
open(sys.argv[sys.argv.index("--save-stats") + 1], "w").write('{"total_cycles": 900}')""",
    "aa-latest": 'open(sys.argv[sys.argv.index("--output-iop") + 1], "w").close()',
    "groqmodel_execute_exe": """
import glob, numpy, onnxruntime
folder, outputs, latency = sys.argv[2:5]
if sys.argv[6] == "1":
    session = onnxruntime.InferenceSession(glob.glob(folder + "/onnx/*f16.onnx")[0])
    (given,) = numpy.load(folder + "/inputs.npy", allow_pickle=True)
    given = {name: a.astype("int64") if a.dtype == "int32" else a for name, a in given.items()}
    numpy.save(outputs, [{session.get_outputs()[0].name: session.run(None, given)[0]}])
numpy.save(latency, 12.345)""",
}


def stand_in_sdk(folder, monkeypatch):
    folder.mkdir()
    for name, code in _PROGRAMS.items():
        (folder / name).write_text(f"#!{environment('groqflow')}/bin/python\nimport sys\n{code}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=":")
    monkeypatch.setenv("GROQFLOW_SKIP_SDK_CHECK", "True")
