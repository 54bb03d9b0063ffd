"""Jobs whose root and runners are Python and the program, either way round."""

import os
import shutil
from pathlib import Path

import pytest
from hosting import model, output_of, python
from rank_processes import ending, wait_until

import fanfold

pytestmark = pytest.mark.usefixtures("in_own_folder")

SCRIPT = """
R = matrix(0, 20, 1)
parfor (i in 1:20) { R[i, 1] = sum(exp(seq(1, 9) / i) * as.scalar(read("factor.csv", format="csv"))) }
print(sum(R))
"""


@pytest.fixture
def answer(program):
    Path("factor.csv").write_text("3\n")
    Path("main.dml").write_text(SCRIPT)
    return program("run", "-f", "main.dml").stdout


def test_the_program_joins_python_unless_it_is_another_build(start, program, answer):
    root = start(*python("fanfold.run('main.dml', job_file='job', root_works=False)"))
    other = Path(shutil.copy(f"{program.program}-engine", "other")).resolve()
    digest = (program.program.parent.parent / "src/net/source_digest.cpp").read_bytes().split(b'"')[-2]
    other.write_bytes(other.read_bytes().replace(digest, b"ab" * 32))
    status, errors = ending(start(other, "join", "job", "--wait", 100))
    assert status == 2 and "(build abababababab), but rank 0 runs" in errors
    program("join", "job")
    assert root.communicate(timeout=100)[0] == answer


def test_python_joins_the_program_from_another_folder_and_returns_there(start, program, answer):
    root = start(program.program, "run", "-f", "main.dml", "--job-file", "job", "--root-works", "off")
    code = """
        os.mkdir("elsewhere")
        os.chdir("elsewhere")
        fanfold.join("../job", wait=100, threads=1, poller_policy="fixed", pollers=3)
        print(os.path.basename(os.getcwd()))
    """
    assert output_of(code) == "elsewhere\n"
    assert root.communicate(timeout=100)[0] == answer


def test_a_runner_does_not_move_the_folder_under_other_jobs(start, program, answer):
    start(program.program, "run", "-f", "main.dml", "--job-file", "job", "--root-works", "off")
    code = """
        import threading
        os.mkdir("elsewhere")
        os.chdir("elsewhere")
        threading.Thread(target=fanfold.run, args=["while (TRUE) { }"], daemon=True).start()
        while not fanfold._native.running_jobs(): pass
        try:
            fanfold.join("../job", wait=100)
        except fanfold.InputError as error:
            print(error)
    """
    assert "cannot move there while it runs others" in output_of(code)


def test_a_runner_needs_only_the_invitation(start, tmp_path):
    os.mkdir("of_root")
    code = f"""
        os.chdir("of_root")
        job = dict(members=50, job_file="job", root_works=False, state_dir={str(tmp_path / "states")!r})
        print(fanfold.ensemble({model()!r}, [1, 2, 3], **job).report.log_likelihood)
    """
    root = start(*python(code))
    wait_until(Path("of_root/job").exists)
    os.rename("of_root", "out_of_sight")
    output_of("fanfold._runners.join_invited(sys.stdin.read())", input=Path("out_of_sight/job").read_text())
    assert float(root.stdout.readline()) == fanfold.ensemble(model(), [1, 2, 3], members=50).report.log_likelihood


def test_a_lost_root_is_an_error(start, program):
    Path("model.dml").write_text(model('while (TRUE) { print("held") }'))
    Path("obs.csv").write_text("1\n")
    words = ["model.dml", "--members", 1, "--observations", "obs.csv", "--job-file", "job", "--root-works", "off"]
    root = start(program.program, "ensemble", *words)
    wait_until(Path("job").exists)
    runner = start(*python("fanfold.join('job')"))
    assert runner.stderr.readline().endswith("held\n")
    root.kill()
    assert "fanfold.JobError: the job's root was lost" in ending(runner)[1]


def test_bad_job_files():
    with pytest.raises(fanfold.JobError, match="there is no job file `job`"):
        fanfold.join("job", wait=0)
    Path("job").write_text("hello")
    with pytest.raises(fanfold.InputError, match="not a job file"):
        fanfold.join("job")
    with pytest.raises(TypeError, match="'root_works'"):
        fanfold.join("job", root_works=False)
